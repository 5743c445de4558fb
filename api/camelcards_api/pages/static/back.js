// A browser may not store our pages, so Back to one that answered a form would give its own error
// page. This makes that entry of the history an ordinary GET, which remembers what was typed.

const fields = document.querySelectorAll(
  "form[method=post] :is(input, textarea, select):not([type=hidden], [type=password], [type=file])",
);
const isChoice = (field) => field.matches("[type=radio], [type=checkbox]");
const key = (field) => (isChoice(field) ? `${field.name}=${field.value}` : field.name);
const property = (field) => (isChoice(field) ? "checked" : "value");

function remember() {
  const typed = new Map([...fields].map((field) => [key(field), field[property(field)]]));
  history.replaceState({ typed }, "");
}

const typed = history.state?.typed;
for (const field of fields) {
  if (typed?.has(key(field))) field[property(field)] = typed.get(key(field));
}
if (typed || "answersAForm" in document.body.dataset) {
  remember();
  document.addEventListener("change", remember);
}
