export interface FluxOptions {
  /** Each is `[NAMESPACE/]NAME=FOLDER`. */
  readonly checkout?: readonly string[];
  readonly clusterVar?: readonly string[];
  readonly namespace?: string;
  readonly includeFlux?: boolean;
}
