// Keep #live up to date for as long as the server gives it a data-refresh, in seconds.
// Anything else with an id and data-live is replaced along with it.

import { millisecondsToNextDeadline, setClock, showTimes } from "./times.js";

const TIMEOUT_MILLISECONDS = 8000;
const REGIONS = "#live, [data-live]";
// Not for ever: a mouse may be left lying there, with the page on a projector.
const HOLD_MILLISECONDS = 30000;

// Not location.href, which fetch refuses if it has a password in it.
const address = location.origin + location.pathname + location.search;
const shown = new Map([...document.querySelectorAll(REGIONS)].map((each) => [each.id, each.outerHTML]));
let etag = null;
let heldUntil = 0;
let isSendingForm = false;

// A form may rename or remove what this page shows, and its own reply says where to go next.
addEventListener("submit", () => (isSendingForm = true));

// While the pointer is on a data-hold, nothing is replaced, or a click could land on another row.
for (const type of ["pointerover", "pointermove"]) {
  document.addEventListener(type, ({ target }) => {
    heldUntil = target.closest("[data-hold]") ? Date.now() + HOLD_MILLISECONDS : 0;
  });
}

// Some browsers keep a page for Back despite no-store, with all that was typed into it.
addEventListener("pagehide", ({ persisted }) => persisted && document.body.replaceChildren());
addEventListener("pageshow", ({ persisted }) => persisted && location.reload());

// What the reader has opened, typed or focused survives, if it has an id or is a link.
function replace(old, fresh) {
  const twinOf = (element) => fresh.querySelector(
    element.id ? `#${CSS.escape(element.id)}` : `a[href="${CSS.escape(element.getAttribute("href"))}"]`,
  );
  const focused = old.querySelector(":focus");
  for (const element of old.querySelectorAll("details[id], input[id], textarea[id]")) {
    const twin = twinOf(element);
    if (twin && element.matches("details")) twin.open = element.open;
    else if (twin && element.value !== element.defaultValue) twin.value = element.value;
  }
  old.replaceWith(fresh);
  if (focused) twinOf(focused)?.focus({ preventScroll: true });
  if (fresh.dataset.announce !== old.dataset.announce) {
    document.getElementById("announcer").textContent = fresh.dataset.announce;
  }
}

function show(page) {
  for (const fresh of page.querySelectorAll(REGIONS)) {
    const old = document.getElementById(fresh.id);
    if (!old || fresh.outerHTML === shown.get(fresh.id)) continue;
    shown.set(fresh.id, fresh.outerHTML);
    replace(old, fresh);
  }
  document.title = page.title;
  showTimes();
}

function hasTypedText() {
  const fields = document.querySelectorAll("form[method=post] :is(input, textarea)");
  return [...fields].some((field) => field.value !== field.defaultValue);
}

async function refresh() {
  const response = await fetch(address, {
    cache: "no-store",
    // Without Accept, a refusal would ask for a password, and hang until one is given.
    headers: { Accept: "text/html", ...(etag && { "If-None-Match": etag }) },
    signal: AbortSignal.timeout(TIMEOUT_MILLISECONDS),
  });
  if (response.status >= 500 || response.status === 429) throw new Error(response.statusText);
  // Leaving would lose what was typed. Sending it asks for the key, and keeps it.
  const mustStay = response.status === 401 && hasTypedText();
  document.getElementById("session-ended").hidden = !mustStay;
  if (mustStay) return;
  setClock(response.headers.get("Date"));
  if (response.status === 304) return;
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  // It is gone, or no longer ours to see. The server's own page says which.
  const isGone = !response.ok || response.redirected || !page.getElementById("live");
  if (isGone && !isSendingForm) location.replace(address);
  if (isGone || Date.now() < heldUntil) return;
  etag = response.headers.get("ETag");
  show(page);
}

// A countdown that ends, or a tab that comes back into view, cuts the wait short.
function pause(seconds) {
  return new Promise((wake) => {
    document.onvisibilitychange = wake;
    setTimeout(wake, Math.min(seconds * 1000, millisecondsToNextDeadline()));
  });
}

showTimes();
for (let seconds; (seconds = document.getElementById("live")?.dataset.refresh); ) {
  await pause(seconds);
  if (document.hidden) continue;
  document.getElementById("offline").hidden = await refresh().then(() => true, () => false);
}
