/**
 * `Object.assign` with its keys checked, so that a mistyped key cannot slip into carried state. It adds no key only to
 * leave it undefined: V8 is far slower to copy an object with many keys, and a pool copies all its members at each pass.
 */
export function assign<Target extends object>(target: Target, changes: Partial<NoInfer<Target>>): Target {
  for (const key of Object.keys(changes) as (keyof Target)[]) {
    if (changes[key] !== undefined || key in target) target[key] = changes[key] as Target[typeof key];
  }
  return target;
}
