// The search box as a combobox: a list of places under it, chosen by pointer or by the arrow keys.
import { element, latestOnly } from "./requests.js";

export function suggestAsTyped(form) {
  const box = form.elements.q;
  const list = element("ul", { id: "suggestions", role: "listbox", ariaLabel: "Places", hidden: true });
  const request = latestOnly();
  let [places, chosen] = [[], -1];
  form.append(list);
  Object.assign(box, { role: "combobox", ariaAutoComplete: "list", ariaExpanded: "false" });
  box.setAttribute("aria-controls", list.id);

  function choose(position) {
    chosen = position;
    [...list.children].forEach((option, at) => (option.ariaSelected = String(at === chosen)));
    box.setAttribute("aria-activedescendant", list.children[chosen]?.id ?? "");
  }

  function show(found) {
    places = found;
    list.replaceChildren(
      ...places.map((place, at) =>
        element("li", { id: `place-${at}`, role: "option", onclick: () => open(place) }, place.name, element("small", {}, place.detail)),
      ),
    );
    list.hidden = !places.length;
    box.ariaExpanded = String(!list.hidden);
    choose(-1);
  }

  function open(place) {
    const kept = new URLSearchParams(new FormData(form));
    kept.delete("q");
    show([]);
    location.assign([place.url, kept.toString()].filter(Boolean).join("&"));
  }

  box.addEventListener("input", async () => {
    const reply = await request(`/api/places?${new URLSearchParams({ q: box.value })}`);
    if (reply && document.activeElement === box) show(reply.content ?? []);
  });
  box.addEventListener("keydown", (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (!places.length) return;
    if (step) choose((Math.max(chosen, step < 0 ? 0 : -1) + step + places.length) % places.length);
    else if (event.key === "Enter" && chosen >= 0) open(places[chosen]);
    else if (event.key === "Escape") show([]);
    else return;
    event.preventDefault();
  });
  box.addEventListener("blur", () => show([]));
  list.addEventListener("mousedown", (event) => event.preventDefault()); // the box keeps the focus until the click
}
