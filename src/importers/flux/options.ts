export interface FluxOptions {
  /** Each is `[NAMESPACE/]NAME=FOLDER`. */
  readonly source?: readonly string[];
  readonly clusterVar?: readonly string[];
  readonly namespace?: string;
  readonly withFlux?: boolean;
}
