// Preloaded into the conformance suite, whose servers would otherwise listen on every interface.
const net = require("node:net");

const { listen } = net.Server.prototype;
net.Server.prototype.listen = function (port, ...rest) {
  // The suite reads the port straight away, and passing a host would defer the binding.
  const bound = net._createServerHandle("127.0.0.1", port, 4);
  return listen.call(this, bound, ...rest.filter((argument) => typeof argument === "function"));
};
