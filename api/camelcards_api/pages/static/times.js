// Show each <time> in the reader's own zone. One with data-countdown shows what is left until
// then, after the attribute's value: data-countdown="in" gives "in 12:05".

const DAY_SECONDS = 86400;
// The Date header is rounded down to a second, and may be another second old.
const TOLERANCE_MILLISECONDS = 3000;

let clockError = 0;

// Classroom computers are often minutes out, and the service's clock is the one that counts.
export function setClock(dateHeader) {
  const error = Date.now() - Date.parse(dateHeader);
  if (Math.abs(error - clockError) > TOLERANCE_MILLISECONDS) clockError = error - 1000;
}

const countdowns = () => [...document.querySelectorAll("time[data-countdown]")];
const millisecondsTo = (time) => Date.parse(time.dateTime) - (Date.now() - clockError);

export function millisecondsToNextDeadline() {
  return Math.min(...countdowns().map(millisecondsTo).filter((left) => left > 0)) + 200;
}

function worded(seconds) {
  if (seconds >= 2 * DAY_SECONDS) return `${Math.floor(seconds / DAY_SECONDS)} days`;
  const [hours, minutes] = [Math.floor(seconds / 3600), Math.floor(seconds / 60) % 60];
  const twoDigits = (number) => String(number).padStart(2, "0");
  return `${hours ? `${hours}:${twoDigits(minutes)}` : minutes}:${twoDigits(seconds % 60)}`;
}

function countDown() {
  for (const time of countdowns()) {
    const left = worded(Math.max(Math.ceil(millisecondsTo(time) / 1000), 0));
    const text = `${time.dataset.countdown} ${left}`.trim();
    if (time.textContent !== text) time.textContent = text;
  }
}

export function showTimes() {
  for (const time of document.querySelectorAll("time")) {
    const style = { dateStyle: "medium", timeStyle: "short" };
    const place = "countdown" in time.dataset ? "title" : "textContent";
    time[place] = new Date(time.dateTime).toLocaleString(undefined, style);
  }
  countDown();
}

setInterval(countDown, 250);
