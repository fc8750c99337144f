// Every page works without this. It adds suggestions to the search, and the live map to the front page.
import { suggestAsTyped } from "./search.js";

suggestAsTyped(document.getElementById("search"));

// A page that comes back from the browser's history must not keep a choice that was made on leaving it.
addEventListener("pageshow", (event) => event.persisted && [...document.forms].forEach((form) => form.reset()));

if (document.getElementById("map")) {
  const [{ createMap }, { switchViewsInPlace }] = await Promise.all([import("./map.js"), import("./views.js")]);
  const map = await createMap(document.getElementById("map"), document.getElementById("readout"));
  switchViewsInPlace(map.showForecast);
}
