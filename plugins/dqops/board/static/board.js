// The pages work without this. It follows Airflow's theme and language, takes part in its history, and keeps a page
// current.
"use strict";

const root = document.documentElement;
const framed = window.parent !== window;

function followTheme() {
  const chosen = localStorage.getItem("theme");
  const dark = framed ? parent.document.documentElement.classList.contains("dark") : chosen === "dark";
  if (framed || chosen === "dark" || chosen === "light") root.dataset.theme = dark ? "dark" : "light";
}

function followLanguage() {
  const chosen = (localStorage.getItem("i18nextLng") ?? "").slice(0, 2);
  const cookie = `dqops_language=${chosen}`;
  if (!/^[a-z]{2}$/.test(chosen) || document.cookie.includes(cookie)) return;
  document.cookie = `${cookie}; path=${root.dataset.home}; max-age=31536000; samesite=strict`;
  if (document.cookie.includes(cookie) && ["en", "es"].includes(chosen) && chosen !== root.lang) location.reload();
}

// A link to one of Airflow's own pages goes to Airflow's router, or Airflow would open inside its own frame.
function openInAirflow(event) {
  const link = event.target.closest("a[data-airflow]");
  if (!link || !framed || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  parent.history.pushState(null, "", link.href);
  parent.dispatchEvent(new PopStateEvent("popstate"));
}

// A frame's own history is lost when Airflow shows another of its pages, and Back then does nothing. So the frame
// replaces its page, and the step goes into Airflow's history once the page has come: a download makes none.
function goInFrame(event, address) {
  if (!framed || event.defaultPrevented || address.split("#")[0] === location.href.split("#")[0]) return;
  event.preventDefault();
  sessionStorage.setItem("dqops_going_to", address);
  sessionStorage.setItem(`dqops_left ${location.href}`, scrollY);
  location.replace(address);
}

function followLink(event) {
  const link = event.target.closest("a[href]:not([data-airflow], [target], [download])");
  const address = link && new URL(link.getAttribute("href"), location.href);
  const isPlainClick = !(event.ctrlKey || event.metaKey || event.shiftKey);
  if (address?.origin === location.origin && isPlainClick) goInFrame(event, address.href);
}

function sendSearch(event) {
  const { method, action } = event.target;
  if (method !== "get") return;
  const query = new URLSearchParams(new FormData(event.target, event.submitter));
  goInFrame(event, `${action.split(/[?#]/)[0]}?${query}`);
}

function arriveInFrame() {
  const [going, left] = ["dqops_going_to", `dqops_left ${location.href}`].map(takeStored);
  const wasRedirected = performance.getEntriesByType("navigation")[0]?.redirectCount > 0;
  if (going === location.href || (going && wasRedirected)) parent.history.pushState(parent.history.state, "");
  else if (left) scrollTo(0, left);
}

function takeStored(key) {
  const value = sessionStorage.getItem(key);
  sessionStorage.removeItem(key);
  return value;
}

// The page is swapped in place, so that scrolling stays, and never while someone is using one of its controls.
async function refresh() {
  const main = document.querySelector("main[data-refresh]");
  if (!main) return;
  const inUse = () => main.querySelector("details[open], :is(input, textarea, select):focus, :focus-visible, [data-typed]");
  if (!document.hidden && !inUse()) {
    const answer = await fetch(location.href).catch(() => null);
    const fresh = answer?.ok && new DOMParser().parseFromString(await answer.text(), "text/html");
    if (fresh && !inUse()) {
      for (const part of ["main", "#waiting"]) document.querySelector(part).replaceWith(fresh.querySelector(part));
    }
  }
  setTimeout(refresh, 3000);
}

// Other people decide things too, and the chain runs, while a page stays open.
async function refreshBadge() {
  if (document.hidden || !document.querySelector("#waiting")) return;
  const answer = await fetch(`${root.dataset.home}badge`).catch(() => null);
  if (!answer?.ok) return;
  const { text, tone } = await answer.json();
  Object.assign(document.querySelector("#waiting"), { textContent: text, className: `badge ${tone}` });
}

// After a decision in a long list, the list comes back where it was.
function keepPlace(event) {
  if (event.target.closest("td")) sessionStorage.setItem("dqops_place", scrollY);
}

function returnToPlace() {
  const place = takeStored("dqops_place");
  if (place) scrollTo(0, place);
}

// The server refuses too large an upload at once, but a browser shows no answer until it has sent everything.
function checkUploadSize({ target }) {
  if (target.type !== "file") return;
  const inputs = [...target.form.querySelectorAll("[type=file]")];
  const bytes = inputs.reduce((sum, input) => sum + (input.files[0]?.size ?? 0), 0);
  for (const input of inputs) input.setCustomValidity("");
  if (bytes > target.dataset.megabytes * 2 ** 20) target.setCustomValidity(target.dataset.tooLarge);
  if (!target.validity.valid) target.reportValidity();
}

followTheme();
followLanguage();
if (framed) new MutationObserver(followTheme).observe(parent.document.documentElement, { attributeFilter: ["class"] });
addEventListener("storage", followLanguage);
setInterval(refreshBadge, 30_000);
addEventListener("visibilitychange", refreshBadge);
addEventListener("pageshow", (event) => event.persisted && location.reload()); // Back may bring a page as it was left
addEventListener("click", openInAirflow);
addEventListener("click", (event) => event.target.closest("[data-back]") && parent.history.back());
addEventListener("click", followLink);
addEventListener("submit", sendSearch);
if (framed) addEventListener("DOMContentLoaded", arriveInFrame);
addEventListener("input", (event) => (event.target.dataset.typed = ""));
addEventListener("change", checkUploadSize);
addEventListener("submit", keepPlace);
addEventListener("DOMContentLoaded", returnToPlace);
addEventListener("DOMContentLoaded", () => setTimeout(refresh, 3000));
