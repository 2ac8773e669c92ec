import { policyOf } from '../../../../../src/changes/taint/decide/context.ts';
import { decideTaints } from '../../../../../src/changes/taint/decide/decide.ts';
import { PolicyNode } from '../../../../../src/changes/taint/decide/policy-node.ts';
import { taintContentOf } from '../../../../../src/changes/taint/spec/schema.ts';
import { snapshotOf } from '../objects.ts';
import { editNode, evictAll } from './nodes.ts';

export const taintDriver = (network) => ({
  decide: decideTaints,
  resolve: async (spec) => ({ content: taintContentOf(spec), summary: spec.taints[0].value }),
  observe: async (request, wake) => snapshotOf(await network.read(request, wake)),
  async act(request, { verb, nodes, evictions }) {
    const hands = await network.open(request);
    if (verb === 'edit') {
      for (const { name, intent } of nodes)
        await editNode(hands, name, (node) => new PolicyNode(node, policyOf(request)).editFor(intent));
      return undefined;
    }
    const { batch } = request.checkpoint;
    return { ...request.checkpoint, batch: { ...batch, drain: await evictAll(hands, evictions, batch.drain ?? {}) } };
  },
});
