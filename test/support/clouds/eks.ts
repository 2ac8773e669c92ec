import { randomUUID } from 'node:crypto';
import { EksAddons } from './eks-addons.ts';
import { serveAutoScaling } from './eks-auto-scaling.ts';
import { inUse, invalid, refuse } from './eks-errors.ts';
import { OutOfStock } from './machines.ts';
import { minorOf, pageOf, StandIn } from './stand-in.ts';

const at = (rest) => new RegExp(`^/clusters/shop${rest}$`);

export const awsSecret = 'static-aws-secret';

const patches = { 1.32: '1.32.9', 1.33: '1.33.4', 1.34: '1.34.3' };
const clusterVersions = [
  { clusterVersion: '1.27', versionStatus: 'UNSUPPORTED' },
  { clusterVersion: '1.30', versionStatus: 'EXTENDED_SUPPORT' },
  { clusterVersion: '1.33', versionStatus: 'STANDARD_SUPPORT' },
  { clusterVersion: '1.34', versionStatus: 'STANDARD_SUPPORT' },
];
const imageParameter =
  /^\/aws\/service\/eks\/optimized-ami\/(1\.3[34])\/amazon-linux-2023\/x86_64\/standard\/recommended\/release_version$/;

/**
 * Stands in for the EKS API with one cluster, and for the public parameters of Systems Manager that name its images.
 */
export class EksStandIn extends StandIn {
  spec = { eks: { region: 'eu-west-3', name: 'shop' } };
  accessKey = 'AKIASTANDIN';
  imageDate = '20260101';
  pools = new Map();
  /** Says for each launch template's id whether it sets the instance type. */
  templates = new Map();
  /** These further clusters are only listed and described. */
  others = [];
  updates = [];
  /** The desired capacity of each Auto Scaling group. A node group's `desiredSize` follows it only after a while. */
  capacities = new Map();
  /** The status and code with which EC2 Auto Scaling refuses requests, if it does. */
  autoScalingRefusal;
  #answers = new Map();

  async start({ workers = {} } = {}) {
    this.cluster = {
      name: 'shop',
      status: 'ACTIVE',
      version: `1.${minorOf(this.controlPlane)}`,
      endpoint: this.apiServer.server,
      certificateAuthority: { data: this.apiServer.ca },
      upgradePolicy: { supportType: 'EXTENDED' },
    };
    this.addons = new EksAddons(this.cluster.version);
    await this.serve(this.#routes());
    const autoScaling = await serveAutoScaling(this.capacities, () => this.autoScalingRefusal);
    await this.addPool('workers', { scalingConfig: { minSize: 1, maxSize: 5, desiredSize: 2 }, ...workers });
    this.env = {
      AWS_ENDPOINT_URL: this.url,
      AWS_ENDPOINT_URL_AUTO_SCALING: autoScaling.url,
      AWS_ACCESS_KEY_ID: this.accessKey,
      AWS_SECRET_ACCESS_KEY: awsSecret,
    };
    return this;
  }

  addPool(nodegroupName, fields) {
    const usual = { version: '1.33', amiType: 'AL2023_x86_64_STANDARD', instanceTypes: ['m6i.xlarge'], diskSize: 20 };
    return this.#fill(
      this.#define({
        nodegroupName,
        subnets: ['subnet-a'],
        nodeRole: 'arn:aws:iam::1:role/nodes',
        ...usual,
        ...fields,
      }),
    );
  }

  /** Acts as the Cluster Autoscaler, which resizes the Auto Scaling group behind EKS's back. */
  autoscale(nodegroupName, size) {
    return this.#fill(this.#group(nodegroupName), size);
  }

  /** Acts as a person who rolls the control plane back by one minor. Node groups and add-ons stay as they are. */
  rollBack() {
    this.#admit();
    this.#update('VersionRollback', undefined, async () => {
      this.cluster.version = `1.${minorOf(this.cluster.version) - 1}`;
    });
    return this.idle();
  }

  authenticate({ authorization = '' }) {
    if (!new RegExp(`^AWS4-HMAC-SHA256 Credential=${this.accessKey}/\\d{8}/eu-west-3/(eks|ssm)/`).test(authorization))
      throw refuse(403, 'UnrecognizedClientException', 'The security token included in the request is invalid.');
  }

  denied() {
    return refuse(403, 'AccessDeniedException', 'The user lacks a permission.');
  }

  throttled() {
    return refuse(429, 'TooManyRequestsException', 'Too Many Requests');
  }

  #newestImage(version) {
    return `${patches[version]}-${this.imageDate}`;
  }

  #define(fields) {
    const group = {
      releaseVersion: this.#newestImage(fields.version),
      updateConfig: { maxUnavailable: 1 },
      ...fields,
      clusterName: 'shop',
      nodegroupArn: `arn:aws:eks:eu-west-3:1:nodegroup/shop/${fields.nodegroupName}`,
      status: 'ACTIVE',
      createdAt: 1.7e9,
      health: { issues: [] },
      resources: { autoScalingGroups: [{ name: `eks-${fields.nodegroupName}` }] },
    };
    this.pools.set(group.nodegroupName, group);
    return group;
  }

  #shape({ nodegroupName, labels, version, releaseVersion }) {
    return this.machines.shape(
      `${patches[version]}-eks-a1b2c3d`,
      { ...labels, 'eks.amazonaws.com/nodegroup': nodegroupName },
      releaseVersion,
    );
  }

  #fill(group, size = group.scalingConfig.desiredSize) {
    this.capacities.set(`eks-${group.nodegroupName}`, size);
    return this.machines.scale(group.nodegroupName, size, this.#shape(group));
  }

  #group(name) {
    if (!this.pools.has(name)) throw refuse(404, 'ResourceNotFoundException', `No node group found for name: ${name}.`);
    return this.pools.get(name);
  }

  #routes() {
    const page =
      (field, all) =>
      ({ query }) => {
        const { items, next } = pageOf(all(query), query.get('nextToken'));
        return { body: { [field]: items, nextToken: next } };
      };
    /** A repeated idempotency token gets its first answer, and must come with the same request. */
    const once =
      (handle) =>
      ({ body: { clientRequestToken: token, ...body } }, ...rest) => {
        if (token.length < 33 || token.length > 126)
          throw invalid('The client request token must be 33 to 126 characters.');
        const [request, known] = [JSON.stringify([body, rest]), this.#answers.get(token)];
        if (known && known.request !== request) throw invalid('The token was used for another request.');
        if (known) return { ...known.answer, isRead: true };
        const answer = handle(body, ...rest);
        this.#answers.set(token, { request, answer });
        return answer;
      };
    const updatesOf = (query) => {
      const group = query.has('nodegroupName') ? this.#group(query.get('nodegroupName')) : undefined;
      const addon = query.has('addonName') ? this.addons.named(query.get('addonName')) : undefined;
      return this.updates.filter((each) => each.group === (group ?? addon)).map(({ update }) => update);
    };
    const clusters = () => [this.cluster, ...this.others];
    const clusterNamed = (name) => {
      const found = clusters().find((each) => each.name === name);
      if (!found) throw refuse(404, 'ResourceNotFoundException', `No cluster found for name: ${name}.`);
      return found;
    };
    return [
      ['POST', /^\/$/, ({ body }) => ({ isRead: true, body: { Parameters: this.#parameters(body.Names) } })],
      ['GET', /^\/cluster-versions$/, page('clusterVersions', () => clusterVersions)],
      ['GET', /^\/clusters$/, page('clusters', () => clusters().map(({ name }) => name))],
      ['GET', /^\/clusters\/([^/]+)$/, (_, name) => ({ body: { cluster: clusterNamed(name) } })],
      // The order is mixed on purpose, so that a client cannot rely on it.
      [
        'GET',
        at('/updates'),
        page('updateIds', (query) =>
          updatesOf(query)
            .map(({ id }) => id)
            .sort(),
        ),
      ],
      [
        'GET',
        at('/updates/(.+)'),
        ({ query }, id) => ({ body: { update: updatesOf(query).find((each) => each.id === id) } }),
      ],
      ['POST', at('/updates'), once((body) => this.#upgradeCluster(body))],
      ['POST', /^\/tags\/(.+)$/, ({ body }, arn) => this.#tag(decodeURIComponent(arn), body.tags)],
      [
        'GET',
        /^\/addons\/supported-versions$/,
        page('addons', (query) => this.addons.versions(query.get('addonName'))),
      ],
      ['GET', at('/addons'), page('addons', () => [...this.addons.keys()])],
      ['GET', at('/addons/([^/]+)'), (_, name) => ({ body: { addon: this.addons.named(name) } })],
      ['POST', at('/addons/([^/]+)/update'), once((body, name) => this.#upgradeAddon(this.addons.named(name), body))],
      ['GET', at('/node-groups'), page('nodegroups', () => [...this.pools.keys()])],
      ['POST', at('/node-groups'), once((body) => this.#create(body))],
      ['GET', at('/node-groups/([^/]+)'), (_, name) => ({ body: { nodegroup: this.#group(name) } })],
      ['DELETE', at('/node-groups/([^/]+)'), (_, name) => this.#delete(this.#group(name))],
      [
        'POST',
        at('/node-groups/([^/]+)/update-config'),
        once((body, name) => this.#configure(this.#group(name), body)),
      ],
      [
        'POST',
        at('/node-groups/([^/]+)/update-version'),
        once((body, name) => this.#upgradeGroup(this.#group(name), body)),
      ],
    ];
  }

  /** Sets tags at once, with no update. Tags that the request leaves out stay. */
  #tag(arn, tags) {
    const group = [...this.pools.values()].find(({ nodegroupArn }) => nodegroupArn === arn);
    if (!group) throw refuse(404, 'NotFoundException', 'The resource was not found.');
    group.tags = { ...group.tags, ...tags };
    return { body: {} };
  }

  #parameters(names) {
    return names
      .filter((Name) => imageParameter.test(Name))
      .map((Name) => ({ Name, Value: this.#newestImage(imageParameter.exec(Name)[1]) }));
  }

  #admit(group) {
    const isUpdating = this.updates.some(
      (each) => each.update.status === 'InProgress' && (!each.group || each.group === group),
    );
    if (isUpdating || ['CREATING', 'DELETING'].includes(group?.status))
      throw inUse('Another operation is in progress.');
  }

  /**
   * The cluster, node group or add-on shows UPDATING only once the work has begun. Afterwards it is ACTIVE however the
   * work ends, except for an add-on whose update has failed.
   */
  #update(type, group, work) {
    const subject = group ?? this.cluster;
    const update = { id: randomUUID(), type, status: 'InProgress', createdAt: 1.7e9 + this.updates.length, errors: [] };
    this.updates.push({ update, group });
    this.operate(
      () => {
        subject.status = 'UPDATING';
        return work();
      },
      (error) => {
        const errorMessage = error instanceof OutOfStock ? 'InsufficientInstanceCapacity' : error?.message;
        Object.assign(update, {
          status: error ? 'Failed' : 'Successful',
          errors: error ? [{ errorCode: 'Unknown', errorMessage }] : [],
        });
        subject.status = error && type === 'AddonUpdate' ? 'UPDATE_FAILED' : 'ACTIVE';
      },
    );
    return { body: { update } };
  }

  #upgradeCluster({ version }) {
    this.#admit();
    if (this.hasReadinessIssues) throw refuse(400, 'InvalidStateException', 'Upgrade readiness issues were detected.');
    if (!(version in patches) || minorOf(version) !== minorOf(this.cluster.version) + 1)
      throw invalid(`Unsupported Kubernetes minor version update from ${this.cluster.version} to ${version}`);
    if ([...this.pools.values()].some((group) => group.version !== this.cluster.version))
      throw invalid('Node groups must have the version of the cluster before it is updated.');
    return this.#update('VersionUpdate', undefined, async () => {
      this.cluster.version = version;
    });
  }

  #upgradeAddon(addon, request) {
    this.#admit(addon);
    return this.#update('AddonUpdate', addon, this.addons.update(addon, request, this.cluster.version));
  }

  #requireScaling({ minSize, maxSize, desiredSize }) {
    if (maxSize < 1 || minSize > desiredSize || desiredSize > maxSize)
      throw invalid('The desired size must be within the bounds.');
  }

  #requireImage({ version, releaseVersion }) {
    if (version !== this.cluster.version)
      throw invalid(`Requested version ${version} is not the cluster's ${this.cluster.version}.`);
    if (releaseVersion && !releaseVersion.startsWith(`${version}.`))
      throw invalid(`Release ${releaseVersion} is not valid for ${version}.`);
  }

  #create(fields) {
    const { nodegroupName: name, launchTemplate: template } = fields;
    this.#admit();
    if (this.pools.has(name)) throw inUse(`NodeGroup already exists with name ${name}`);
    if (!/^[0-9A-Za-z][\w-]{0,62}$/.test(name)) throw invalid('The node group name is invalid.');
    if (Object.keys(fields.tags ?? {}).some((key) => key.startsWith('aws:')))
      throw invalid('Tag keys cannot begin with aws:.');
    if (template?.id && template.name) throw invalid('Either the id or the name of a launch template, not both.');
    if (template && (fields.diskSize || fields.remoteAccess))
      throw invalid('Disk size and remote access belong in the launch template.');
    if (this.templates.get(template?.id) && fields.instanceTypes)
      throw refuse(400, 'InvalidRequestException', 'Cannot specify instance types in launch template and API request');
    this.#requireImage(fields);
    this.#requireScaling(fields.scalingConfig);
    if (this.hasNoQuota)
      throw refuse(400, 'ResourceLimitExceededException', 'The cluster has its maximum of node groups.');
    const group = Object.assign(this.#define(fields), { status: 'CREATING' });
    this.operate(
      () => this.#fill(group),
      (error) => {
        const code = error instanceof OutOfStock ? 'AsgInstanceLaunchFailures' : 'NodeCreationFailure';
        const issues = error ? [{ code, message: error.message || 'Could not launch On-Demand Instances.' }] : [];
        Object.assign(group, { status: error ? 'CREATE_FAILED' : 'ACTIVE', health: { issues } });
      },
    );
    return { body: { nodegroup: group } };
  }

  #configure(group, { scalingConfig: scaling, updateConfig = group.updateConfig }) {
    this.#admit(group);
    const scalingConfig = { ...group.scalingConfig, ...scaling };
    this.#requireScaling(scalingConfig);
    if (!updateConfig.maxUnavailable === !updateConfig.maxUnavailablePercentage)
      throw invalid('Exactly one of the two maximums.');
    return this.#update('ConfigUpdate', group, () => {
      // An Auto Scaling group moves its capacity into its new bounds, and terminates instances to get there.
      const capacity = scaling?.desiredSize ?? this.capacities.get(`eks-${group.nodegroupName}`);
      scalingConfig.desiredSize = Math.min(Math.max(capacity, scalingConfig.minSize), scalingConfig.maxSize);
      return this.#fill(Object.assign(group, { scalingConfig, updateConfig }));
    });
  }

  #upgradeGroup(group, { version, releaseVersion = this.#newestImage(version) }) {
    this.#admit(group);
    if (group.amiType === 'CUSTOM') throw invalid('A version cannot be given for a custom image.');
    this.#requireImage({ version, releaseVersion });
    return this.#update('VersionUpdate', group, async () => {
      await this.machines.roll(group.nodegroupName, this.#shape({ ...group, version, releaseVersion }));
      Object.assign(group, { version, releaseVersion });
    });
  }

  #delete(group) {
    this.#admit(group);
    group.status = 'DELETING';
    this.operate(
      () => this.machines.scale(group.nodegroupName, 0),
      (error) => (error ? Object.assign(group, { status: 'DELETE_FAILED' }) : this.pools.delete(group.nodegroupName)),
    );
    return { body: { nodegroup: group } };
  }
}
