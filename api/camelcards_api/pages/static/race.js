// Conveniences on a race's pages: the organiser's time zone, copying and printing.

const zone = document.getElementById("zone");
if (zone) zone.value ||= Intl.DateTimeFormat().resolvedOptions().timeZone;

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
