// A function that fetches. It gives { content }, with null content on a failure, or null if a later call overtook it.
export function latestOnly(read = (reply) => reply.json()) {
  let calls = 0;
  return async (address) => {
    const call = ++calls;
    try {
      const reply = await fetch(address);
      const content = reply.ok ? await read(reply) : null;
      return call === calls ? { content } : null;
    } catch {
      return call === calls ? { content: null } : null;
    }
  };
}

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}
