/**
 * @param {string} name
 * @returns {string}
 */
export function env(name) {
  const value = process.env[name];
  if (!value) throw new Error(`${name} is not set; squall.yaml shows what it should hold`);
  return value;
}
