/** Add to the list under a key. @template K, V @param {Map<K, V[]>} map @param {K} key @param {V} item */
export function addTo(map, key, item) {
  const list = map.get(key);
  if (list) list.push(item);
  else map.set(key, [item]);
}

/** Without omitted operands and repeats. @param {(number | null)[]} ids */
export function distinct(ids) {
  return [...new Set(ids)].filter((id) => id !== null);
}

/** A test for texts that hold every word of a query, in any case. @param {string} query */
export function matcher(query) {
  const words = query.toLowerCase().split(/\s+/).filter(Boolean);
  return (/** @type {string} */ text) => {
    const lower = text.toLowerCase();
    return words.every((word) => lower.includes(word));
  };
}
