// Opens a host's state, and sets up how it answers people and the audit.
import { setHandler } from '@temporalio/workflow';
import { differsOnlyInFleetKeys } from '../../model/diff.js';
import { describeCause, diagnose, type Cause } from '../../model/reasons.js';
import type { HostSpec } from '../../model/spec.js';
import { nudgeSignal } from '../../protocol/audit.js';
import { describeKeysToReplace } from '../../protocol/effects.js';
import { imageFingerprint } from '../../protocol/host.js';
import { assign } from '../runtime/assign.js';
import { requireObject } from '../runtime/check-spec.js';
import { Controls, type ControlHooks } from '../runtime/controls.js';
import { ResourceContext } from '../runtime/resource.js';
import type { Start } from '../runtime/state.js';
import { tryToFindObstacle } from './look-ahead.js';
import { listenForReboot } from './reboot.js';
import { describeHost, HOST_STORED_KEYS, type HostContext, type HostData } from './state.js';

export function startHost(
  spec: HostSpec,
  start: Start | undefined,
): { host: HostContext; controls: Controls<HostSpec, HostData> } {
  requireObject(spec);
  const host = new ResourceContext<HostSpec, HostData>(spec, start, {
    data: { staleSecrets: true },
    storedKeys: HOST_STORED_KEYS,
    describe: describeHost,
  });
  setHandler(nudgeSignal, () => void (host.data.nudged = true), { description: 'From audit: read the node again' });
  listenForReboot(host);
  return { host, controls: new Controls(host, controlHooks(host)) };
}

function controlHooks(host: HostContext): ControlHooks<HostSpec> {
  const { data } = host;
  const needsRedeploy = (spec: HostSpec): boolean =>
    data.deployed?.image !== undefined &&
    !data.deployed.foreign &&
    !spec.externallyProvisioned &&
    data.deployed.image !== imageFingerprint(spec);
  const readAgainAndResendSecrets = (): void => void assign(data, { staleSecrets: true, nudged: true });
  const obstacles = new WeakMap<HostSpec, Cause | undefined>();
  return {
    needsNewMachine: needsRedeploy,
    // A refusal leaves the host Ready, with the spec that it was deployed from.
    beforeReplace(spec) {
      const search = spec.erase && needsRedeploy(spec) ? tryToFindObstacle(host, spec) : undefined;
      return search?.then((obstacle) => {
        obstacles.set(spec, obstacle);
        return true;
      });
    },
    refuse(spec, { replace }) {
      const obstacle = obstacles.get(spec);
      if (obstacle) return `${host.ref} was left as it is. ${describeCause(obstacle)} ${diagnose(obstacle).remedy}`;
      if (!needsRedeploy(spec) || (replace && spec.erase) || differsOnlyInFleetKeys(host.spec, spec)) return undefined;
      const keys = describeKeysToReplace(host.spec, spec);
      return `${host.ref} is deployed, and this change${keys && ` of ${keys}`} would erase it. Apply with erase: true and --replace to deploy it again.`;
    },
    onChanged() {
      readAgainAndResendSecrets();
      // A cleaning that began under the old spec has not undone the new spec's settings.
      if (data.ironicWork?.action?.do === 'clean') data.ironicWork.action = undefined;
    },
    onRetry() {
      readAgainAndResendSecrets();
      if (data.idle && host.shownPhase !== 'Ready') host.progress.setPhase('Provisioning');
    },
  };
}
