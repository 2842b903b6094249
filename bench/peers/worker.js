// Cloudflare's executor, which runs only inside a Worker.
import { DynamicWorkerExecutor } from "@cloudflare/codemode";

export default {
  /**
   * @param {Request} request
   * @param {{LOADER: unknown, ECHO: {fetch: typeof fetch}}} env
   */
  async fetch(request, env) {
    /** @param {unknown} args */
    const echo = async (args) =>
      (await env.ECHO.fetch("http://echo/", { method: "POST", body: JSON.stringify(args) })).text();
    const executor = new DynamicWorkerExecutor({ loader: env.LOADER });
    const { result, error } = await executor.execute(await request.text(), [
      { name: "tools", fns: { echo } },
    ]);
    return Response.json(error ?? result);
  },
};
