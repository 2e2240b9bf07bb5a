/** What a person allows with an apply. A resource's workflow takes it as its optional second argument. */
export interface Consent {
  /** May destroy what does not match the spec, in order to build it again. */
  replace?: boolean;
  /** May take over what another installation stamped. */
  adopt?: boolean;
}
