// The form on the home page: gather files from drops and choices, list them, and jump to a fault.

const ids = ["input", "files", "chosen", "remove-all", "both", "too-much"];
const [box, chooser, list, removeAll, both, tooMuch] = ids.map((id) => document.getElementById(id));
const form = chooser.form;
let chosen = [];

function choose(files) {
  chosen = files;
  const transfer = new DataTransfer();
  for (const file of files) transfer.items.add(file);
  chooser.files = transfer.files;
  list.replaceChildren(...files.map(row));
  removeAll.hidden = files.length < 2;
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
  const identity = (file) => [file.name, file.size, file.lastModified].join();
  const added = new Set(files.map(identity));
  if (files.length) dismissFaults();
  choose([...chosen.filter((old) => !added.has(identity(old))), ...files]);
}

// A browser cannot send a folder. As in the command, it stands for its files, less hidden ones.
async function filesIn(entry) {
  if (entry.isFile) {
    const file = await new Promise((resolve, reject) => entry.file(resolve, reject));
    return new File([file], entry.fullPath.slice(1), { lastModified: file.lastModified });
  }
  const [reader, entries] = [entry.createReader(), []];
  const readSome = () => new Promise((resolve, reject) => reader.readEntries(resolve, reject));
  for (let some; (some = await readSome()).length; ) entries.push(...some);
  const shown = entries.filter(({ name }) => !name.startsWith("."));
  shown.sort((one, other) => one.name.localeCompare(other.name));
  return (await Promise.all(shown.map(filesIn))).flat();
}

async function addDropped(items) {
  const found = [...items].map((item) => {
    const entry = item.webkitGetAsEntry();
    return entry?.isDirectory ? filesIn(entry) : (item.getAsFile() ?? []);
  });
  add((await Promise.all(found)).flat());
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
  const inputs = chosen.length + (both.hidden ? 0 : 1);
  const bytes = chosen.reduce((sum, file) => sum + file.size, box.value.length);
  tooMuch.hidden = inputs <= tooMuch.dataset.inputs && bytes <= tooMuch.dataset.bytes;
  chooser.setCustomValidity(tooMuch.hidden ? "" : tooMuch.textContent);
}

function selectLine(number) {
  const lines = box.value.split("\n", number);
  const end = lines.join("\n").length;
  box.focus();
  box.setSelectionRange(end - lines.at(-1).length, end);
  box.scrollTop = (number - 2) * parseFloat(getComputedStyle(box).lineHeight);
}

chooser.addEventListener("change", () => add([...chooser.files]));
removeAll.addEventListener("click", () => {
  choose([]);
  chooser.focus();
});
box.addEventListener("input", sayWhatGoes);
choose([...chooser.files]);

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
      addDropped(event.dataTransfer.items);
      form.querySelector(".primary").focus();
    }
  });
}
