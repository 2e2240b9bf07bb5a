import type { TestCloud } from './cloud.js';
import { isInService, MEMBER_WRITE, serverIdOf, type Member, type TestBalancer } from './load-balancer.js';
import { SERVER_DELETE } from './server-checks.js';

/**
 * Reads the balancer's members at each of Muster's writes that can take a server out of service, before Muster hears
 * the answer. So no dip is too short to be seen.
 */
export function watchService(cloud: TestCloud, balancer: TestBalancer) {
  const seen = {
    /** The fewest of Muster's members that were in service. */
    fewest: Infinity,
    /** Members that were deleted while they still got requests, and servers that were deleted before their member. */
    cutOff: [] as string[],
  };
  const members = async (): Promise<Member[]> =>
    (await Promise.all(balancer.poolIds.map((id) => balancer.members(id)))).flat().filter(serverIdOf);

  for (const match of [MEMBER_WRITE, SERVER_DELETE]) {
    cloud.proxy.on(match, {
      name: 'watch the members',
      async run({ forward, request: { service, method, path } }) {
        const id = path.split('/').at(-1);
        const isCutOff = (member: Member) =>
          service === 'compute' ? serverIdOf(member) === id : member.id === id && member.weight > 0;
        if (method === 'DELETE' && (await members()).some(isCutOff)) seen.cutOff.push(path);
        const reply = await forward();
        seen.fewest = Math.min(seen.fewest, (await members()).filter(isInService).length);
        return reply;
      },
    });
  }
  return seen;
}
