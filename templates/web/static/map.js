// Turns a click, or the arrow keys and Enter, into a position for the form below the map.
const map = document.getElementById("map");
if (map) {
  const [west, south, north, share, span, step] = ["west", "south", "north", "share", "span", "step"].map((name) => Number(map.dataset[name]));
  const form = document.getElementById("where");
  const marker = document.getElementById("marker");
  const wrapped = (lon) => ((((lon + 180) % 360) + 360) % 360) - 180;
  const steps = { ArrowUp: [step, 0], ArrowDown: [-step, 0], ArrowLeft: [0, -step], ArrowRight: [0, step] };
  let [lat, lon] = span === 360 ? [0, 22] : [(north + south) / 2, west + span / 2];
  const rounded = (degrees) => Number(degrees.toFixed(step < 1 ? 2 : 0));

  const open = () => {
    form.elements.at.value = `${lat.toFixed(step < 1 ? 2 : 1)},${wrapped(lon).toFixed(step < 1 ? 2 : 1)}`;
    form.submit();
  };
  const mark = () => {
    marker.hidden = false;
    marker.style.left = `${((lon - west + 360) % 360) * (100 / span)}%`;
    marker.style.top = `${(100 * share * (north - lat)) / (north - south)}%`;
    document.getElementById("position").textContent =
      `${Math.abs(lat)}°${lat < 0 ? "S" : "N"} ${Math.abs(lon)}°${lon < 0 ? "W" : "E"}. Arrow keys move; Enter opens.`;
  };

  map.addEventListener("click", (event) => {
    const box = map.getBoundingClientRect();
    const down = (event.clientY - box.top) / (box.height * share);
    if (down > 1) return; // the colour key
    [lat, lon] = [north - down * (north - south), west + (span * (event.clientX - box.left)) / box.width];
    open();
  });
  map.addEventListener("focus", () => map.matches(":focus-visible") && mark());
  map.addEventListener("keydown", (event) => {
    if (event.key === "Enter") open();
    if (!(event.key in steps)) return;
    event.preventDefault();
    const [up, east] = steps[event.key];
    lat = Math.min(north - step / 2, Math.max(south + step / 2, rounded(lat + up)));
    lon = rounded(wrapped(lon + east));
    mark();
  });
}
