// Conveniences on a race's pages: the organiser's time zone, a class list's preview, copying and printing.

const zone = document.getElementById("zone");
if (zone) zone.value ||= Intl.DateTimeFormat().resolvedOptions().timeZone;

// Show the names as soon as a column is chosen. If this fails, "Update the names" still works.
document.getElementById("preview")?.addEventListener("change", async ({ target: { form } }) => {
  const body = new FormData(form, document.getElementById("update-names"));
  const response = await fetch(form.action, { method: "POST", body, headers: { Accept: "text/html" } });
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  const names = page.getElementById("names");
  if (names) document.getElementById("names").replaceChildren(...names.childNodes);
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

document.addEventListener("click", (event) => {
  const button = event.target.closest("[data-copy-field]");
  if (!button) return;
  document.getElementById(button.dataset.copyField).select();
  // navigator.clipboard is missing on plain HTTP, which is what most classrooms have.
  if (!document.execCommand("copy")) return;
  button.textContent = document.getElementById("announcer").textContent = "Copied";
  setTimeout(() => (button.textContent = "Copy"), 1500);
});
