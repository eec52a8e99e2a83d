// Keeps the parts of a page that are marked `data-live` up to date. Every page works without this.
"use strict";

const EVERY = 3000;
const PATIENCE = 15000;
const READING = 1500;
const served = new Map([...document.querySelectorAll("[data-live]")].map((part) => [part.id, part.innerHTML]));

function edited(field) {
  if (field.type === "checkbox") return field.checked !== field.defaultChecked;
  if (field.options) return field.selectedIndex !== Math.max(0, [...field.options].findIndex((one) => one.defaultSelected));
  return field.value !== field.defaultValue;
}

// A part is left alone while someone types in it, has selected its text, or is about to press something in it.
function inUse(part) {
  const selection = getSelection();
  const fields = [...part.querySelectorAll("input:not([type=hidden]), textarea, select")];
  return (
    fields.some((field) => field === document.activeElement || edited(field)) ||
    (!selection.isCollapsed && selection.containsNode(part, true)) ||
    part.querySelector(":active, [aria-busy]") !== null
  );
}

// A press that was meant for what stood here a moment ago must not approve what has just arrived.
function holdBack(form) {
  const button = form.querySelector("button");
  button.disabled = true;
  setTimeout(() => (button.disabled = false), READING);
}

function swap(part, fresh) {
  const name = (element) => element.id || element.getAttribute("href") || element.textContent;
  const find = (selector, wanted) => [...part.querySelectorAll(selector)].find((element) => name(element) === wanted);
  const opened = [...part.querySelectorAll("details[open] > summary")].map(name);
  const focused = part.contains(document.activeElement) ? name(document.activeElement) : null;
  const shown = [...part.querySelectorAll("[name=seen]")].map((field) => field.value);
  served.set(part.id, fresh.innerHTML);
  part.replaceChildren(...fresh.childNodes);
  for (const field of part.querySelectorAll("[name=seen]")) if (!shown.includes(field.value)) holdBack(field.form);
  for (const each of opened) find("summary", each)?.parentElement.setAttribute("open", "");
  if (focused !== null) find("a, button, summary", focused)?.focus({ preventScroll: true });
}

function say(id, words) {
  const place = document.getElementById(id);
  if (place.textContent !== words) place.textContent = words;
}

async function refresh() {
  const response = await fetch(location.href, {
    headers: { "Housecall-Refresh": "1" },
    signal: AbortSignal.timeout(PATIENCE),
  });
  if (!response.ok) throw new Error(response.statusText);
  if (response.redirected) {
    const out = new URL(response.url).pathname === "/sign-in";
    return say("connection", out ? "You are signed out, so this page is no longer live. Reload it to sign in." : "");
  }
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  for (const fresh of page.querySelectorAll("[data-live]")) {
    const part = document.getElementById(fresh.id);
    if (part && served.get(part.id) !== fresh.innerHTML && !inUse(part)) swap(part, fresh);
  }
  if (document.title !== page.title) say("spoken", (document.title = page.title));
  say("connection", "");
}

let heard = new Date();
let asking = false;

async function poll() {
  if (asking || document.hidden) return;
  asking = true;
  try {
    await refresh();
    heard = new Date();
  } catch {
    say("connection", `Housecall is not answering. This page is as of ${heard.toISOString().slice(11, 19)} UTC.`);
  }
  asking = false;
}

if (document.querySelector("[data-refresh]")) {
  setInterval(poll, EVERY);
  document.addEventListener("visibilitychange", poll);
}

// A correction or a question can take a while, and a second press would send it twice.
document.addEventListener("submit", (event) => {
  if (event.target.method !== "post") return;
  if (event.target.hasAttribute("aria-busy")) event.preventDefault();
  event.target.setAttribute("aria-busy", "true");
});
addEventListener("pageshow", () => document.querySelectorAll("[aria-busy]").forEach((form) => form.removeAttribute("aria-busy")));
