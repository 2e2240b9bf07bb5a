/** In pairs with colons or hyphens, in fours with dots or hyphens, or bare. */
export const MAC_PATTERN =
  /^([0-9a-fA-F]{2}([:-][0-9a-fA-F]{2}){5}|[0-9a-fA-F]{4}([.-][0-9a-fA-F]{4}){2}|[0-9a-fA-F]{12})$/;

/** A host's boot MAC as Ironic spells it: lower case, in pairs with colons. */
export function bootMacOf({ bootMac }: { bootMac?: string }): string | undefined {
  return bootMac
    ?.toLowerCase()
    .replace(/[:.-]/g, '')
    .replace(/..(?!$)/g, '$&:');
}
