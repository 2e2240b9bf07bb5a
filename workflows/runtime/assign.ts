/** `Object.assign` with its keys checked, so that a mistyped key cannot slip into carried state. */
export function assign<Target extends object>(target: Target, changes: Partial<NoInfer<Target>>): Target {
  return Object.assign(target, changes);
}
