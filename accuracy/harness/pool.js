/** `work` on each item, `jobs` at a time. The results keep the items' order. */
export async function inParallel(items, jobs, work) {
  const results = [];
  const queue = items.entries();
  const worker = async () => {
    for (const [index, item] of queue) results[index] = await work(item);
  };
  await Promise.all(Array.from({ length: jobs }, worker));
  return results;
}
