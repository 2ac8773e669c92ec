const ignore = () => {};

/** Returns a stand-in for Referee that checks nothing, for a simulation whose resources the referee cannot read. */
export const absentReferee = () => ({
  violations: [],
  start: ignore,
  stop: ignore,
  controllerStarted: ignore,
  controllerStopped: ignore,
  writing: ignore,
  configuring: ignore,
  acting: ignore,
  deleting: ignore,
});
