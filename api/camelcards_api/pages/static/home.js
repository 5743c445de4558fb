// The form on the home page: gather files from drops and choices, list them, and jump to a fault.

const [box, chooser, list, both] = ["input", "files", "chosen", "both"].map((id) => document.getElementById(id));
const form = chooser.form;
let chosen = [];
let wasSent = false;

function choose(files) {
  chosen = files;
  const transfer = new DataTransfer();
  for (const file of files) transfer.items.add(file);
  chooser.files = transfer.files;
  list.replaceChildren(...files.map(row));
  sayWhatGoes();
}

function row(file) {
  const item = document.getElementById("chosen-file").content.cloneNode(true);
  for (const name of item.querySelectorAll("bdi")) name.textContent = file.name;
  item.querySelector("button").addEventListener("click", () => {
    choose(chosen.filter((other) => other !== file));
    chooser.focus();
  });
  return item;
}

function add(files) {
  const isAgain = (old) => files.some((file) => ["name", "size", "lastModified"].every((key) => file[key] === old[key]));
  if (files.length) dismissFaults();
  choose([...chosen.filter((old) => !isAgain(old)), ...files]);
}

// The server too lets a file replace a refused text that has not been touched.
function dismissFaults() {
  if (!form.elements.refused.value || box.value !== box.defaultValue) return;
  box.value = "";
  box.removeAttribute("aria-invalid");
  for (const stale of form.querySelectorAll("#faults, #naming")) stale.remove();
}

function sayWhatGoes() {
  both.hidden = !(chosen.length && box.value.trim());
}

function selectLine(number) {
  const lines = box.value.split("\n", number);
  const end = lines.join("\n").length;
  box.focus();
  box.setSelectionRange(end - lines.at(-1).length, end);
  box.scrollTop = (number - 2) * parseFloat(getComputedStyle(box).lineHeight);
}

chooser.addEventListener("change", () => add([...chooser.files]));
box.addEventListener("input", sayWhatGoes);
form.addEventListener("submit", (event) => (wasSent = event.submitter?.value !== "example"));

// After Back a browser may bring the page back as it was, with files that have been scored.
addEventListener("pageshow", () => {
  choose(wasSent ? [] : [...chooser.files]);
  wasSent = false;
});

for (const link of form.querySelectorAll("[data-line]")) {
  link.addEventListener("click", (event) => {
    event.preventDefault();
    selectLine(Number(link.dataset.line));
  });
}

for (const type of ["dragover", "dragleave", "drop"]) {
  document.addEventListener(type, (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    form.classList.toggle("dragging", type === "dragover");
    if (type === "drop") {
      add([...event.dataTransfer.files]);
      form.querySelector(".primary").focus();
    }
  });
}
