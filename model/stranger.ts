/** For a server that is not Muster's, and has the name of one that Muster builds. */
export function strangerWarning({ cloud, name }: { cloud: string; name: string }, id: string): string {
  return (
    `Server ${id} is also named ${name}, and is not Muster's, so Muster builds its own beside it. ` +
    `To have Muster take that one over, run: muster import ${cloud} ${id}`
  );
}
