// Changes the front page's view without a page load. The server makes the new page, and its marked parts
// take the place of the old ones, so that no wording is repeated here.
import { latestOnly } from "./requests.js";

export function switchViewsInPlace(onSwitch) {
  const request = latestOnly(async (reply) => new DOMParser().parseFromString(await reply.text(), "text/html"));
  const hideButton = () => (document.getElementById("show").hidden = true);

  async function show(address, isNew) {
    const reply = await request(address);
    if (!reply) return;
    const page = reply.content;
    if (!page?.getElementById("map")) return location.assign(address);
    const focused = document.activeElement.id;
    page.querySelectorAll("noscript").forEach((fallback) => fallback.remove());
    for (const part of document.querySelectorAll("[data-swap]")) part.replaceWith(page.getElementById(part.id));
    document.title = page.title;
    hideButton();
    if (focused) document.getElementById(focused)?.focus();
    if (isNew) history.pushState(null, "", address);
    onSwitch();
  }

  function go(parameters, { keepsPosition = true } = {}) {
    const position = new URLSearchParams(location.search).get("map");
    parameters.delete("map");
    if (position && keepsPosition) parameters.set("map", position);
    show(`/?${parameters}`, true);
  }

  document.addEventListener("click", (event) => {
    const tab = event.target.closest(".tabs a");
    if (!tab || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    go(new URL(tab.href).searchParams, { keepsPosition: !tab.id.startsWith("model-") });
  });
  document.addEventListener("change", ({ target }) => {
    if (!target.form?.matches(".view")) return;
    const parameters = new URLSearchParams(new FormData(target.form));
    const revision = new URLSearchParams(location.search).get("revision");
    if (target.name === "month") parameters.delete("period"); // another month has other periods
    else if (revision) parameters.set("revision", revision);
    go(parameters);
  });
  addEventListener("popstate", () => show(location.href, false));
  hideButton();
}
