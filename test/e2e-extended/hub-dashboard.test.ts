import { expect, test } from 'vitest';
import { addonWorkspace, workload } from '../support/addon/addon.ts';
import { expectText, seriousFindings, visit } from '../support/dashboard/browser.ts';
import { hubSuite } from '../support/sandbox/hub-suite.ts';

const { withHubKubeconfig, replicaWithWebhook, renderFleet, expectApplied, until } = hubSuite();

test("in a hub, a change's page shows the values and images that a revision changes", async () => {
  const app = addonWorkspace({ clusters: ['dev-1', 'ope-1'] });
  const inHub = async (command) => (await app.expecting(0, `${command} --hub admin`, withHubKubeconfig())).stdout;
  app.writeChart('1.0.0', {
    files: { 'templates/web.yaml': workload('Deployment', 'web', '{{ .Values.image.tag }}') },
  });
  const deliver = async (tag, adminPassword) => {
    app.writeAddon({ values: { image: { tag }, adminPassword } });
    await expectApplied(await renderFleet(app));
  };
  const replica = await replicaWithWebhook(app);
  await deliver('1.4', 'hunter2');
  await until('addon/app', 'condition=Ready');
  app.writeSequence({ ope: { approval: true } });
  await deliver('1.5', 'hunter3');
  await until('addon/app', 'jsonpath={.status.reason}=AwaitingApproval');

  const { token } = JSON.parse(await inHub('token create on-call --role operator -o json'));
  const page = await visit(`${replica.url}/changes/addon/app#token=${token}`);
  const changes = page.getByRole('region', { name: 'What revision 2 changes' });
  await expectText(
    changes,
    /values.image.tag was 1.4 becomes 1.5 values.adminPassword was \(withheld\) becomes \(withheld\)/,
  );
  await expectText(changes, /Images example.com.web:1.5 \(was 1.4\) Restarts Deployment web/);
  await changes.getByText('Changed lines').click();
  await expectText(changes.getByRole('figure'), /- .*web:1.4.* \+ .*web:1.5/);
  expect(await page.content()).not.toContain('hunter');
  expect(await seriousFindings(page)).toEqual([]);

  await expectText(
    page.getByRole('region', { name: 'Revisions' }),
    'app-1.0.0 (values.image.tag: 1.4 → 1.5, and 1 more)',
  );
  await page.getByRole('button', { name: 'Approve addon/app ope' }).click();
  await expectText(
    page.getByRole('dialog'),
    /values.image.tag was 1.4 becomes 1.5 .* Restarts Deployment web .* dev Done/,
  );
  expect(await seriousFindings(page)).toEqual([]);
  for (const command of ['status', 'history', 'approve addon/app --dry-run'])
    expect(await inHub(command)).toContain('values.image.tag: 1.4 → 1.5');
  expect(await inHub('diff addon/app')).toMatch(/Edits +values.image.tag: 1.4 → 1.5\n +values.adminPassword changed/);
});
