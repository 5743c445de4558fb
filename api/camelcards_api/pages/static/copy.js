// Copy the text of the element that a button names.

document.addEventListener("click", (event) => {
  const button = event.target.closest("[data-copy]");
  if (!button) return;
  const source = document.getElementById(button.dataset.copy);
  if (source.matches("textarea")) source.select();
  else getSelection().selectAllChildren(source);
  // navigator.clipboard is missing on plain HTTP, which is what most classrooms have.
  if (!document.execCommand("copy")) return;
  document.getElementById("announcer").textContent = "Copied.";
  button.firstChild.textContent = "Copied";
  setTimeout(() => (button.firstChild.textContent = "Copy"), 1500);
});
