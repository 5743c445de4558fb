// Keep #live up to date for as long as the server gives it a data-refresh, in seconds.

let shown = document.getElementById("live")?.outerHTML;

function enhance() {
  for (const time of document.querySelectorAll("time")) {
    const style = { dateStyle: "medium", timeStyle: "short" };
    time.textContent = new Date(time.dateTime).toLocaleString(undefined, style);
  }
  for (const button of document.querySelectorAll("[data-copy]")) {
    button.hidden = !navigator.clipboard;
  }
}

function show(page) {
  const old = document.getElementById("live");
  const fresh = page.getElementById("live");
  if (fresh.outerHTML === shown) return;
  shown = fresh.outerHTML;
  const focused = old.querySelector("a:focus")?.getAttribute("href");
  old.replaceWith(fresh);
  if (focused) fresh.querySelector(`a[href="${CSS.escape(focused)}"]`)?.focus({ preventScroll: true });
  if (fresh.dataset.announce !== old.dataset.announce) {
    document.getElementById("announcer").textContent = fresh.dataset.announce;
  }
  document.title = page.title;
  enhance();
}

async function refresh() {
  // Not location.href, which fetch refuses if it has a password in it.
  const response = await fetch(location.origin + location.pathname + location.search);
  if (response.status >= 500) throw new Error(response.statusText);
  if (!response.ok) return location.reload();
  show(new DOMParser().parseFromString(await response.text(), "text/html"));
}

enhance();
for (let seconds; (seconds = document.getElementById("live")?.dataset.refresh); ) {
  await new Promise((wake) => setTimeout(wake, seconds * 1000));
  if (document.hidden) continue;
  document.getElementById("offline").hidden = await refresh().then(() => true, () => false);
}
