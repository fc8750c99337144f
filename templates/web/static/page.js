// Every page works without this. It adds suggestions to the search, the live map to the front page, and makes a place's controls apply at once.
import { suggestAsTyped } from "./search.js";

suggestAsTyped(document.getElementById("search"));

// A page that comes back from the browser's history must not keep a choice that was made on leaving it.
addEventListener("pageshow", (event) => event.persisted && [...document.forms].forEach((form) => form.reset()));

if (document.getElementById("map")) {
  const [{ createMap }, { switchViewsInPlace }] = await Promise.all([import("./map.js"), import("./views.js")]);
  const map = await createMap(document.getElementById("map"), document.getElementById("readout"));
  switchViewsInPlace(map.showForecast);
} else if (document.getElementById("show")) {
  document.getElementById("show").hidden = true;
  document.querySelector("form.view").addEventListener("change", ({ target }) => {
    const parameters = new URLSearchParams(new FormData(target.form));
    if (target.name === "month") parameters.delete("period"); // another month has other periods
    location.search = parameters;
  });
}
