import { randomUUID } from 'node:crypto';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { base64, certificate } from '../servers/api-server.ts';
import { OutOfStock } from './machines.ts';
import { minorOf, pageOf, Refusal, StandIn } from './stand-in.ts';

const subscription = '/subscriptions/00000000-0000-0000-0000-000000000000';
const service = 'providers/Microsoft.ContainerService';
const id = `${subscription}/resourceGroups/retail/${service}/managedClusters/shop`;
const at = (rest) => new RegExp(`^${id}${rest}$`);
const refuse = (status, code, message, details) => new Refusal(status, { code, message, details });
const invalid = (message) => refuse(400, 'InvalidParameter', message);
const isAtRest = ({ provisioningState }) => ['Succeeded', 'Failed'].includes(provisioningState);

const both = ['KubernetesOfficial', 'AKSLongTermSupport'];
const catalogue = [
  { version: '1.30', capabilities: { supportPlan: ['AKSLongTermSupport'] }, patchVersions: { '1.30.100': {} } },
  { version: '1.33', capabilities: { supportPlan: both }, patchVersions: { '1.33.4': {} } },
  { version: '1.34', capabilities: { supportPlan: both }, patchVersions: { '1.34.1': {}, '1.34.3': {} } },
  { version: '1.35', isPreview: true, capabilities: { supportPlan: both }, patchVersions: { '1.35.0': {} } },
];

/**
 * Stands in for Azure Resource Manager, with one AKS cluster. It speaks TLS, because the SDK sends a token over nothing
 * else.
 */
export class AksStandIn extends StandIn {
  spec = { aks: { subscriptionId: subscription.split('/')[2], resourceGroup: 'retail', name: 'shop' } };
  token = 'static-azure-token';
  newestImage = 'AKSUbuntu-2204gen2containerd-202601.13.0';
  tags = {};
  pools = new Map();
  configurations = new Map();
  /** These further clusters are only listed. */
  others = [];
  #operations = new Map();

  async start({ token = this.token, workers = {} } = {}) {
    const tls = await certificate('management.azure.test');
    const folder = mkdtempSync(join(tmpdir(), 'sluice-azure-'));
    onTestFinished(() => rmSync(folder, { recursive: true }));
    writeFileSync(join(folder, 'ca.pem'), tls.cert);
    this.token = token;
    this.cluster = {
      provisioningState: 'Succeeded',
      kubernetesVersion: this.controlPlane,
      currentKubernetesVersion: this.controlPlane,
      supportPlan: 'KubernetesOfficial',
      servicePrincipalProfile: { clientId: 'msi' },
      eTag: randomUUID(),
    };
    await this.serve(this.#routes(), tls);
    await this.addPool('workers', { count: 2, enableAutoScaling: true, minCount: 1, maxCount: 5, ...workers });
    this.env = {
      SLUICE_AZURE_ENDPOINT: this.url,
      SLUICE_AZURE_TOKEN: token,
      SLUICE_AZURE_CA_FILE: join(folder, 'ca.pem'),
    };
    return this;
  }

  async addPool(name, properties) {
    const pool = {
      mode: 'System',
      type: 'VirtualMachineScaleSets',
      vmSize: 'Standard_D4s_v5',
      osType: 'Linux',
      orchestratorVersion: '1.33.4',
      currentOrchestratorVersion: '1.33.4',
      nodeImageVersion: this.newestImage,
      provisioningState: 'Succeeded',
      powerState: { code: 'Running' },
      eTag: randomUUID(),
      ...properties,
    };
    this.pools.set(name, pool);
    await this.machines.scale(name, pool.count, this.#shape(name, pool));
  }

  authenticate({ authorization }, query) {
    if (authorization !== `Bearer ${this.token}`)
      throw new Refusal(401, {
        error: { code: 'InvalidAuthenticationToken', message: 'The access token is invalid.' },
      });
    if (!query.has('api-version')) throw refuse(400, 'MissingApiVersionParameter', 'api-version is required');
  }

  denied() {
    return new Refusal(403, { error: { code: 'AuthorizationFailed', message: 'The client lacks a permission.' } });
  }

  throttled() {
    return new Refusal(
      429,
      { code: 'Throttled', message: 'The request limit has been exceeded.' },
      { 'retry-after': '7' },
    );
  }

  #shape(name, { orchestratorVersion, nodeLabels }, image = this.newestImage) {
    const labels = { ...nodeLabels, agentpool: name, 'kubernetes.azure.com/agentpool': name };
    return this.machines.shape(orchestratorVersion, labels, image);
  }

  #clusterBody() {
    const { eTag, ...properties } = this.cluster;
    const agentPoolProfiles = [...this.pools].map(([name, pool]) => ({ name, ...pool }));
    return {
      id,
      name: 'shop',
      location: 'francecentral',
      eTag,
      tags: this.tags,
      properties: { ...properties, agentPoolProfiles },
    };
  }

  #pool(name) {
    if (!this.pools.has(name)) throw refuse(404, 'NotFound', `Agent pool ${name} was not found.`);
    return this.pools.get(name);
  }

  #poolBody(name) {
    return { id: `${id}/agentPools/${name}`, name, properties: this.#pool(name) };
  }

  #page({ path, query }, all) {
    const { items: value, next } = pageOf(all, query.get('skipToken'));
    return {
      body: { value, nextLink: next && `${this.url}${path}?api-version=${query.get('api-version')}&skipToken=${next}` },
    };
  }

  #routes() {
    const clusters = () => [this.#clusterBody(), ...this.others];
    const upgrades = [{ kubernetesVersion: '1.34.3' }];
    return [
      ['GET', new RegExp(`^${subscription}/${service}/managedClusters$`), (request) => this.#page(request, clusters())],
      [
        'GET',
        new RegExp(`^${subscription}/resourceGroups/([^/]+)/${service}/managedClusters$`),
        (request, group) =>
          this.#page(
            request,
            clusters().filter((each) => each.id.includes(`/${group}/`)),
          ),
      ],
      ['GET', /\/locations\/francecentral\/kubernetesVersions$/, () => ({ body: { values: catalogue } })],
      ['GET', /^\/operations\/(.+)$/, (_, name) => ({ body: this.#operations.get(name) })],
      ['GET', at(''), () => ({ body: this.#clusterBody() })],
      ['PUT', at(''), (request) => this.#putCluster(request)],
      [
        'GET',
        at('/upgradeProfiles/default'),
        () => ({ body: { properties: { controlPlaneProfile: { upgrades }, agentPoolProfiles: [] } } }),
      ],
      ['POST', at('/listClusterUserCredential'), () => ({ isRead: true, body: this.#credentials() })],
      [
        'GET',
        at('/agentPools'),
        (request) =>
          this.#page(
            request,
            [...this.pools.keys()].map((name) => this.#poolBody(name)),
          ),
      ],
      ['GET', at('/agentPools/(\\w+)'), (_, name) => ({ body: this.#poolBody(name) })],
      ['PUT', at('/agentPools/([^/]+)'), (request, name) => this.#putPool(request, name)],
      ['DELETE', at('/agentPools/(\\w+)'), (request, name) => this.#deletePool(request, name)],
      [
        'GET',
        at('/agentPools/\\w+/upgradeProfiles/default'),
        () => ({ body: { properties: { latestNodeImageVersion: this.newestImage } } }),
      ],
      ['POST', at('/agentPools/(\\w+)/upgradeNodeImageVersion'), (request, name) => this.#reimage(request, name)],
      [
        'GET',
        at('/maintenanceConfigurations'),
        (request) =>
          this.#page(
            request,
            [...this.configurations].map(([name, properties]) => ({ name, properties })),
          ),
      ],
      ['PUT', at('/maintenanceConfigurations/(\\w+)'), ({ body }, name) => this.#putConfiguration(body, name)],
      ['POST', /\/managedClusters\/(?!shop\/)([^/]+)/, (_, name) => this.#noCluster(name)],
    ];
  }

  #noCluster(name) {
    throw new Refusal(404, { error: { code: 'ResourceNotFound', message: `The resource ${name} was not found.` } });
  }

  #credentials() {
    const kubeconfig = {
      'current-context': 'shop',
      clusters: [
        { name: 'shop', cluster: { server: this.apiServer.server, 'certificate-authority-data': this.apiServer.ca } },
      ],
      users: [
        { name: 'user', user: { exec: { apiVersion: 'client.authentication.k8s.io/v1beta1', command: 'kubelogin' } } },
      ],
      contexts: [{ name: 'shop', context: { cluster: 'shop', user: 'user' } }],
    };
    return { kubeconfigs: [{ name: 'clusterUser', value: base64(JSON.stringify(kubeconfig)) }] };
  }

  #admit(headers, resource) {
    const isStale = headers['if-match']
      ? headers['if-match'] !== resource?.eTag
      : headers['if-none-match'] === '*' && resource;
    if (isStale) throw refuse(412, 'PreconditionFailed', 'The resource has changed.');
    if (!isAtRest(this.cluster) || (resource && !isAtRest(resource)))
      throw refuse(409, 'OperationNotAllowed', 'Operation is not allowed because another is in progress.');
  }

  /** Starts an operation, and returns the headers by which a client can follow it. */
  #begin(resource, provisioningState, work) {
    const name = randomUUID();
    this.#operations.set(name, { status: 'InProgress' });
    Object.assign(resource, { provisioningState, status: undefined, eTag: randomUUID() });
    this.operate(work, (error) => {
      const details = [
        { code: error instanceof OutOfStock ? 'ZonalAllocationFailed' : 'Unexpected', message: error?.message },
      ];
      const status = error && {
        provisioningError: { code: 'ReconcileVMSSAgentPoolFailed', message: 'It failed.', details },
      };
      Object.assign(resource, { provisioningState: error ? 'Failed' : 'Succeeded', status, eTag: randomUUID() });
      this.#operations.set(name, { status: resource.provisioningState });
    });
    return { 'azure-asyncoperation': `${this.url}/operations/${name}` };
  }

  #putCluster({ headers, body: { properties } }) {
    const { kubernetesVersion: version, servicePrincipalProfile: principal, agentPoolProfiles = [] } = properties;
    for (const resource of this.pools.values()) this.#admit({}, resource);
    this.#admit(headers, this.cluster);
    if (principal && !principal.secret) throw refuse(400, 'InvalidParameter', 'A service principal needs its secret.');
    const step = minorOf(version) - minorOf(this.cluster.currentKubernetesVersion);
    if (!catalogue.some(({ patchVersions }) => version in patchVersions) || step < 0 || step > 1)
      throw refuse(400, 'OperationNotAllowed', `Upgrading to ${version} is not allowed.`);
    if (['patch', 'stable', 'rapid'].includes(this.cluster.autoUpgradeProfile?.upgradeChannel))
      throw refuse(400, 'NotAllAgentPoolOrchestratorVersionSpecifiedAndUnchanged', 'Auto-upgrade is on.');
    this.cluster.kubernetesVersion = version;
    const operation = this.#begin(this.cluster, 'Upgrading', async () => {
      this.cluster.currentKubernetesVersion = version;
      // A pool that is not given a version follows the control plane.
      for (const [name, pool] of this.pools) {
        pool.orchestratorVersion = agentPoolProfiles.find((each) => each.name === name)?.orchestratorVersion ?? version;
        if (pool.orchestratorVersion !== pool.currentOrchestratorVersion) await this.#roll(name, pool);
      }
    });
    return { headers: operation, body: this.#clusterBody() };
  }

  #validate(name, wanted, present) {
    const { orchestratorVersion } = wanted;
    if (!new RegExp(`^[a-z][a-z0-9]{0,${wanted.osType === 'Windows' ? 5 : 11}}$`).test(name))
      throw invalid('Agent pool name is invalid.');
    if (wanted.nodeImageVersion)
      throw invalid('nodeImageVersion asks for a rollback, to a version that was not recently used.');
    if (!present && Object.keys(wanted.nodeLabels ?? {}).some((key) => key.startsWith('kubernetes.azure.com/')))
      throw invalid('The label prefix kubernetes.azure.com is reserved.');
    if (present && wanted.vmSize !== present.vmSize)
      throw refuse(400, 'PropertyChangeNotAllowed', 'vmSize cannot be changed.');
    if (minorOf(orchestratorVersion) > minorOf(this.cluster.currentKubernetesVersion))
      throw refuse(400, 'NodePoolMcVersionIncompatible', 'A pool cannot be newer than its control plane.');
  }

  #validatePace({ upgradeSettings: { maxSurge, maxUnavailable } = {}, scaleSetPriority, mode }) {
    if (scaleSetPriority === 'Spot' && maxSurge) throw invalid('A spot pool cannot surge.');
    const [surges, shrinks] = [maxSurge ?? '10%', maxUnavailable].map((amount) => Number.parseInt(amount, 10) > 0);
    if (surges === shrinks) throw invalid('Exactly one of maxSurge and maxUnavailable must be above 0.');
    if (shrinks && mode === 'System') throw invalid('A system pool cannot have maxUnavailable.');
  }

  #validateSize({ count, minCount, maxCount, enableAutoScaling }, present) {
    if (
      enableAutoScaling ? !(minCount <= count && count <= maxCount) : minCount !== undefined || maxCount !== undefined
    )
      throw invalid('minCount and maxCount need autoscaling, and count must lie between them.');
    if (present?.enableAutoScaling && enableAutoScaling && count !== present.count)
      throw invalid('An autoscaled pool cannot be scaled.');
    if (this.hasNoQuota && count > (present?.count ?? 0))
      throw refuse(400, 'InvalidTemplateDeployment', 'Preflight validation failed.', [
        { code: 'QuotaExceeded', message: 'No cores are left.' },
      ]);
  }

  #putPool({ headers, body: { properties: wanted } }, name) {
    const present = this.pools.get(name);
    this.#admit(headers, present);
    wanted.orchestratorVersion ??= this.cluster.currentKubernetesVersion;
    this.#validate(name, wanted, present);
    this.#validatePace(wanted);
    this.#validateSize(wanted, present);
    const { currentOrchestratorVersion = wanted.orchestratorVersion, nodeImageVersion = this.newestImage } =
      present ?? {};
    const pool = { ...wanted, currentOrchestratorVersion, nodeImageVersion, powerState: { code: 'Running' } };
    this.pools.set(name, pool);
    const isUpgrade = currentOrchestratorVersion !== wanted.orchestratorVersion;
    const operation = this.#begin(pool, present ? (isUpgrade ? 'Upgrading' : 'Updating') : 'Creating', async () => {
      if (isUpgrade) await this.#roll(name, pool);
      await this.machines.scale(name, pool.count, this.#shape(name, pool, pool.nodeImageVersion));
    });
    return { status: present ? 200 : 201, headers: operation, body: this.#poolBody(name) };
  }

  async #roll(name, pool) {
    await this.machines.roll(name, this.#shape(name, pool));
    Object.assign(pool, { currentOrchestratorVersion: pool.orchestratorVersion, nodeImageVersion: this.newestImage });
  }

  #reimage({ headers }, name) {
    const pool = this.#pool(name);
    this.#admit(headers, pool);
    return {
      status: 202,
      headers: this.#begin(pool, 'UpgradingNodeImageVersion', () => this.#roll(name, pool)),
      body: this.#poolBody(name),
    };
  }

  #deletePool({ headers }, name) {
    const pool = this.pools.get(name);
    if (!pool) return { status: 204 };
    if (this.isLocked) throw new Refusal(409, { error: { code: 'ScopeLocked', message: 'The scope is locked.' } });
    this.#admit(headers, pool);
    if (![...this.pools.values()].some((other) => other !== pool && other.mode === 'System'))
      throw refuse(400, 'OperationNotAllowed', 'There has to be at least one system agent pool.');
    const operation = this.#begin(pool, 'Deleting', async () => {
      await this.machines.scale(name, 0);
      this.pools.delete(name);
    });
    return { status: 202, headers: operation };
  }

  #putConfiguration({ properties }, name) {
    const { durationHours, startDate, utcOffset } = properties.maintenanceWindow;
    if (
      durationHours < 4 ||
      durationHours > 24 ||
      !/^\d{4}-\d\d-\d\d$/.test(startDate) ||
      !/^[-+]\d\d:\d\d$/.test(utcOffset)
    )
      throw refuse(400, 'InvalidParameter', 'The maintenance window is invalid.');
    this.configurations.set(name, properties);
    return { body: { name, properties } };
  }
}
