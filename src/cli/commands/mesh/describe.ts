import { describeMesh, migrationId } from '../../../changes/mesh/operations/describe.ts';
import { withBackend } from '../../backends/backend.ts';
import type { Handler } from '../../invocation.ts';
import { print } from '../../output.ts';
import { meshText } from './describe-view.ts';

export const meshDescribeHandler: Handler<{ fleet?: string }> = async (invocation) => {
  const {
    args: [name],
    options,
  } = invocation;
  const report = await withBackend(invocation, (backend) => backend.status(name && migrationId(name), options.fleet));
  await print(invocation, describeMesh(report), meshText);
};
