// Conveniences on a race's pages: the organiser's time zone, a class list's preview, and printing.

const zone = document.getElementById("zone");
if (zone) zone.value ||= Intl.DateTimeFormat().resolvedOptions().timeZone;

// A choice of columns fills the box of names, and an edit of the box renews the remarks on it.
let latestEdit;
document.getElementById("preview")?.addEventListener("input", async (edit) => {
  const [box, form] = [document.getElementById("names"), edit.target.form];
  const fills = edit.target !== box;
  latestEdit = edit;
  if (!fills) await new Promise((wake) => setTimeout(wake, 300));
  if (edit !== latestEdit) return;
  const body = new FormData(form);
  body.set("button", fills ? "fill" : "review");
  const response = await fetch(form.action, { method: "POST", body, headers: { Accept: "text/html" } });
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  const [remarks, fresh] = [page.getElementById("remarks"), page.getElementById("names")];
  if (edit !== latestEdit || !remarks) return;
  document.getElementById("remarks").replaceChildren(...remarks.childNodes);
  box.rows = fresh.rows;
  if (fills) box.value = fresh.value;
});

// Sending one part's answer loads a new page, which must keep what was typed for the other part.
document.addEventListener("formdata", ({ target: form, formData }) => {
  const other = [...document.getElementsByName("answer")].find((box) => box.form !== form);
  if (other) formData.set("draft", other.value);
});

for (const button of document.querySelectorAll("[data-print]")) {
  button.hidden = false;
  button.onclick = () => print();
}
