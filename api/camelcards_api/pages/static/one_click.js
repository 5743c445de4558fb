// A double click sends a form once. The second click would find nothing left to delete, or land
// on the next page, where "Thaw" has replaced "Freeze".

document.addEventListener("click", (event) => {
  if (event.detail > 1 && event.target.closest("form button")) event.preventDefault();
});
