// The live map: pan and zoom, town labels, a readout under the pointer, and a preview on a tap.
import { element, latestOnly } from "./requests.js";
import { WORLD, outlineAt, outlineShapes, project, seriesAt, seriesShapes } from "./shapes.js";
import { STATION_RADIUS, drawTile } from "./tiles.js";

const FINE_FROM_ZOOM = 5;
const MIDDLE_OF_THE_LAND = [22, 8];
// How far off, in pixels, a finger and a pointer may be.
const REACH = { touch: 14, mouse: 6 };
const LABEL = { letter: 7, height: 16, gap: 10, pixelsEach: 9000 };
// The room, in pixels, that a popup leaves them.
const ZOOM_BUTTONS = 52;
const EQUATOR_KM = 40075;

const fetchJson = async (address) => (await fetch(address)).json();
const fetchShapes = async (address) => outlineShapes(await fetchJson(address));
const fetchOutlines = (detail) => fetchShapes(`/map/outlines.json?detail=${detail}`);
const forecastParameters = () => new URLSearchParams(document.getElementById("forecast").value);

export async function createMap(container, readout) {
  container.hidden = readout.hidden = false;
  const invitation = readout.textContent;
  const map = L.map(container, { attributionControl: false, minZoom: 0, maxZoom: 10, worldCopyJump: true, maxBounds: [[-85, -1e5], [85, 1e5]] });
  const outlines = { coarse: await fetchOutlines("coarse") };
  const countriesAt = (zoom) => (zoom >= FINE_FROM_ZOOM && outlines.fine) || outlines.coarse;
  const [requestLayer, requestTowns, requestPreview] = [latestOnly(), latestOnly(), latestOnly()];
  const labels = L.layerGroup().addTo(map);
  let [series, sites, labelled, lastTap] = [[], [], [], null];

  const tiles = L.gridLayer();
  tiles.createTile = (coordinates) => {
    const side = WORLD * Math.ceil(devicePixelRatio);
    const canvas = element("canvas", { width: side, height: side });
    drawTile(canvas, coordinates, countriesAt(coordinates.z), series);
    return canvas;
  };
  tiles.addTo(map);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => tiles.redraw());

  // The sites first, and then the largest towns, as far as their names fit.
  async function labelTowns() {
    const bounds = map.getBounds();
    const box = { south: bounds.getSouth(), north: bounds.getNorth(), west: bounds.getWest(), east: bounds.getEast() };
    const reply = await requestTowns(`/map/towns.json?${new URLSearchParams(box)}`);
    if (!reply) return;
    const [size, taken, middle] = [map.getSize(), [], map.getCenter().lng];
    labels.clearLayers();
    labelled = [];
    for (const place of [...sites, ...(reply.content ?? [])]) {
      const position = L.latLng(place.lat, place.lon + 360 * Math.round((middle - place.lon) / 360));
      const { x, y } = map.latLngToContainerPoint(position);
      const room = L.bounds([x - LABEL.gap, y - LABEL.height], [x + LABEL.gap + LABEL.letter * (place.name.length + 2), y + LABEL.height]);
      const isOwn = "site" in place.address;
      const isCrowded = taken.some((other) => other.intersects(room)) || taken.length > (size.x * size.y) / LABEL.pixelsEach;
      if (!bounds.contains(position) || (isCrowded && !isOwn)) continue;
      const html = element("span", { className: isOwn ? "town own" : "town", ariaHidden: "true" }, isCrowded ? "" : place.name);
      L.marker(position, { icon: L.divIcon({ html, className: "", iconSize: [14, 14] }), interactive: false, keyboard: false }).addTo(labels);
      taken.push(room);
      labelled.push({ ...place, position, html });
    }
  }

  function under(position, reach) {
    const point = project(position.lat, position.wrap().lng);
    const country = outlineAt(countriesAt(map.getZoom()), point);
    return { country, found: seriesAt(series, country, point, (STATION_RADIUS + reach) / 2 ** map.getZoom()) };
  }

  function readOut(position) {
    if (!series.length) return; // the readout then says that the map could not be loaded
    const { country, found } = under(position, 0);
    const where = ["station", "region"].includes(found?.kind) ? found.name : (country?.name ?? (found ? "Islands" : "Sea"));
    const extent = found?.kind === "country" ? " as a whole" : found?.kind === "cell" && country ? ", this area" : "";
    const opportunity = found?.arrow ? `. ${found.arrow > 0 ? "▲" : "▽"} An opportunity` : "";
    readout.textContent = `${where}${extent}: ${found?.phrase ?? "No forecast"}${opportunity}.`;
  }

  function isOnLabel(tapped, { html }) {
    const [box, frame] = [html.getBoundingClientRect(), container.getBoundingClientRect()];
    return L.bounds([box.left - frame.left, box.top - frame.top], [box.right - frame.left, box.bottom - frame.top]).contains(tapped);
  }

  // A tap means the region that it is in, a station or a labelled town within reach, or the town whose name it is on. The server decides the rest.
  function addressOf(position, reach) {
    const { found } = under(position, reach);
    if (["station", "region"].includes(found?.kind)) return { site: found.name };
    const tapped = map.latLngToContainerPoint(position);
    const distance = (place) => map.latLngToContainerPoint(place.position).distanceTo(tapped);
    const [nearest] = labelled.filter((place) => distance(place) <= reach).sort((one, other) => distance(one) - distance(other));
    const kilometres = (reach * EQUATOR_KM * Math.cos((position.lat * Math.PI) / 180)) / (WORLD * 2 ** map.getZoom());
    // A name may cover a whole island or a small country, which is then what was meant.
    const [x, y] = project(position.lat, position.wrap().lng);
    const isTappedCountry = ({ kind, centre }) => kind === "country" && Math.hypot(centre[0] - x, centre[1] - y) * 2 ** map.getZoom() <= reach;
    const isOnSmallPlace = found?.island || series.some(isTappedCountry);
    const town = nearest ?? labelled.find((place) => !isOnSmallPlace && isOnLabel(tapped, place));
    return town?.address ?? { at: `${position.lat.toFixed(4)},${position.wrap().lng.toFixed(4)}`, reach: kilometres.toFixed(1) };
  }

  async function preview(position, address, { takesFocus = false } = {}) {
    const reply = await requestPreview(`/map/preview.json?${forecastParameters()}&${new URLSearchParams(address)}`);
    if (!reply) return;
    const { remark, title, point, lines, url } = reply.content ?? { lines: ["The server did not answer."] };
    const link = url && element("a", { href: url }, "Open the forecast");
    const heading = title ? [element("p", {}, remark ? `${remark} ` : "", element("strong", {}, title))] : [];
    const content = element("div", {}, ...heading, ...lines.map((line) => element("p", {}, line)), link || "");
    const anchor = point ? L.latLng(point[0], point[1] + 360 * Math.round((position.lng - point[1]) / 360)) : position;
    L.popup({ maxWidth: Math.min(300, map.getSize().x - ZOOM_BUTTONS - 55), autoPanPaddingTopLeft: [ZOOM_BUTTONS, 5] }).setLatLng(anchor).setContent(content).openOn(map);
    lastTap = { position, address };
    readout.textContent = [title && `${title}.`, lines[0]].filter(Boolean).join(" ");
    if (takesFocus && link) link.focus({ preventScroll: true });
  }

  function keepPositionInAddress() {
    const [parameters, centre] = [new URLSearchParams(location.search), map.getCenter().wrap()];
    parameters.set("map", [map.getZoom(), centre.lat.toFixed(2), centre.lng.toFixed(2)].join("/"));
    history.replaceState(null, "", `?${parameters}`.replaceAll("%2F", "/"));
  }

  // Show the forecast that the page now names, at the position that its address holds.
  async function showForecast() {
    const reply = await requestLayer(`/map/layer.json?${forecastParameters()}`);
    if (!reply) return;
    if (!reply.content) {
      // The old colours must not stay under the new heading and key.
      series = [];
      tiles.redraw();
      readout.textContent = "The map could not be loaded. Reload the page to try again.";
      return;
    }
    const regions = reply.content.regions ? await fetchShapes(reply.content.regions) : [];
    const coasts = reply.content.coasts ? await fetchJson(reply.content.coasts) : { strips: [] };
    [series, sites] = [seriesShapes(reply.content, regions, coasts), reply.content.sites];
    const [zoom, lat, lon] = (new URLSearchParams(location.search).get("map") ?? "").split("/").map(parseFloat);
    map.off("moveend", keepPositionInAddress);
    if ([zoom, lat, lon].every(Number.isFinite)) map.setView([lat, lon], zoom, { animate: false });
    else map.setView(...firstView(reply.content.bounds), { animate: false });
    map.on("moveend", keepPositionInAddress);
    tiles.redraw();
    readout.textContent = invitation;
    if (lastTap) preview(lastTap.position, lastTap.address);
  }

  function firstView(area) {
    if (!area && map.getSize().x > 700) return [MIDDLE_OF_THE_LAND, 2];
    // A phone cannot show the whole world, so it opens on the first site.
    if (!area) return [[MIDDLE_OF_THE_LAND[0], sites[0]?.lon ?? MIDDLE_OF_THE_LAND[1]], 1];
    return [L.latLngBounds(area).getCenter(), map.getBoundsZoom(area)];
  }

  map.on("moveend", async () => {
    labelTowns();
    if (container.matches(".by-keyboard:focus")) readOut(map.getCenter());
    if (map.getZoom() >= FINE_FROM_ZOOM && !("fine" in outlines)) {
      outlines.fine = null;
      outlines.fine = await fetchOutlines("fine");
      tiles.redraw();
    }
  });
  map.on("mousemove", (event) => readOut(event.latlng));
  map.on("mouseout", () => series.length && !lastTap && (readout.textContent = invitation));
  map.on("click", ({ latlng, originalEvent }) => preview(latlng, addressOf(latlng, REACH[originalEvent.pointerType] ?? REACH.touch)));
  map.on("popupclose", () => (lastTap = null));
  document.addEventListener("keydown", () => container.classList.add("by-keyboard"), true);
  container.addEventListener("pointerdown", () => container.classList.remove("by-keyboard"));
  container.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && event.target === container) preview(map.getCenter(), addressOf(map.getCenter(), REACH.touch), { takesFocus: true });
    if (event.key === "Escape") container.focus();
  });
  await showForecast();
  return { showForecast };
}
