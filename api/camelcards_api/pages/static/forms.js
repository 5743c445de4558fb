// Conveniences: copy an answer, jump to a faulty line, and drop files anywhere on the home page.

async function copy(button) {
  await navigator.clipboard.writeText(document.getElementById(button.dataset.copy).textContent);
  document.getElementById("announcer").textContent = "Copied.";
  button.firstChild.textContent = "Copied";
  setTimeout(() => (button.firstChild.textContent = "Copy"), 1500);
}

function selectLine(number) {
  const input = document.getElementById("input");
  const lines = input.value.split("\n", number);
  const end = lines.join("\n").length;
  input.focus();
  input.setSelectionRange(end - lines.at(-1).length, end);
  input.scrollTop = (number - 2) * parseFloat(getComputedStyle(input).lineHeight);
}

document.addEventListener("click", (event) => {
  const control = event.target.closest("[data-copy], [data-line]");
  if (!control) return;
  event.preventDefault();
  if (control.dataset.copy) copy(control);
  else selectLine(Number(control.dataset.line));
});

const files = document.getElementById("files");
for (const type of files ? ["dragover", "dragleave", "drop"] : []) {
  document.addEventListener(type, (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    files.form.classList.toggle("dragging", type === "dragover");
    if (type === "drop") {
      files.files = event.dataTransfer.files;
      files.form.querySelector(".primary").focus();
    }
  });
}
