import { join } from 'node:path';
import { resource, workspace } from '../cli/workspace.ts';
import { packChart } from '../servers/chart-servers.ts';

/** Returns a workspace without clusters, whose `addon/app` takes the chart `app` from `source`. */
export function versionsWorkspace(helm, source, fields = {}) {
  const space = workspace();
  const env = { SLUICE_HELM: helm, HELM_REGISTRY_CONFIG: join(space.root, 'logins.json'), DOCKER_CONFIG: space.root };
  return {
    ...space,
    env,
    expecting: (exitCode, args) => space.expecting(exitCode, args, { env }),
    async publish(version, created?) {
      space.write('app/Chart.yaml', { apiVersion: 'v2', name: 'app', version });
      await source.publish(version, await packChart(join(space.root, 'app')), { created });
    },
    writeAddon(chart, ...others) {
      const release = { releaseName: 'app', releaseNamespace: 'app', repositoryURL: source.url, chartName: 'app' };
      const helmCharts = [{ ...release, ...fields, ...chart }];
      space.write('fleet.yaml', resource('Addon', 'app', { clusterSelector: {}, helmCharts }), ...others);
    },
    /** Returns the chart of each revision, oldest first. */
    revisions: async () =>
      (await space.json('get rollouts')).items
        .sort((a, b) => a.spec.revision - b.spec.revision)
        .map(({ spec }) => spec.summary),
  };
}
