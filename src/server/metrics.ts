import type { FastifyInstance } from 'fastify';
import { Gauge, Registry } from 'prom-client';
import type { FleetMetrics } from '../operations/metrics/metrics.ts';
import { changeGauges, fleetGauges, type ReplicaMetrics, stateGauges } from './gauges.ts';

/** Builds a new registry for each scrape, so that a deleted change leaves no series behind. */
function registryOf(fleet: FleetMetrics & ReplicaMetrics): Registry {
  const registry = new Registry();
  const gauge = (name: string, help: string, ...labelNames: string[]) =>
    new Gauge({ name, help, labelNames, registers: [registry] });

  for (const { name, help, read } of fleetGauges) gauge(name, help).set(read(fleet));
  for (const { name, help, states, read } of stateGauges) {
    const metric = gauge(name, help, 'change', 'state');
    for (const each of fleet.changes)
      for (const state of states) metric.set({ change: each.change, state }, read(each)[state] ?? 0);
  }
  for (const { name, help, read } of changeGauges) {
    const metric = gauge(name, help, 'change');
    for (const each of fleet.changes) metric.set({ change: each.change }, read(each));
  }
  return registry;
}

/** Serves /metrics. The route needs no credential, so the names of changes must remain the only text that it shows. */
export function serveMetrics(server: FastifyInstance, collect: () => Promise<FleetMetrics & ReplicaMetrics>): void {
  server.get('/metrics', async (_, reply) => {
    const registry = registryOf(await collect());
    return reply.type(registry.contentType).send(await registry.metrics());
  });
}
