"""Everything that the HTTP port serves."""

from concurrent.futures import Executor

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import BaseRoute, Route

from memsvc.errors import InvalidArgument, NotFound, Unavailable
from memsvc.rpcs import RPCS
from memsvc.server import metrics
from memsvc.server.gateway import Gateway, presentable
from memsvc.server.openapi import openapi
from memsvc.server.readiness import Readiness
from memsvc.server.rest import RestEndpoint, error_response
from memsvc.server.routes import methods_of, path_of


def build_app(gateway: Gateway, readiness: Readiness, pool: Executor) -> Starlette:
    async def live(_: Request) -> Response:
        return JSONResponse({"status": "ok"})

    async def ready(request: Request) -> Response:
        if readiness.ready:
            return await live(request)
        return error_response(Unavailable("the store is away, or the server is stopping"))

    def scrape(_: Request) -> Response:
        return Response(gateway.metrics.render(), media_type=metrics.CONTENT_TYPE)

    routes: list[BaseRoute] = [
        *(
            Route(path_of(rpc), RestEndpoint(rpc, gateway, pool), methods=methods_of(rpc))
            for rpc in RPCS.values()
        ),
        Route("/healthz", live),
        Route("/readyz", ready),
        Route("/metrics", scrape),
        Route("/openapi.json", lambda _: JSONResponse(openapi())),
    ]
    return Starlette(routes=routes, exception_handlers={HTTPException: _error, Exception: _error})


async def _error(_: Request, error: Exception) -> Response:
    if not isinstance(error, HTTPException):
        return error_response(presentable(error))
    if error.status_code != 405:
        return error_response(NotFound("no such route; /openapi.json lists them"))
    allowed = (error.headers or {}).get("Allow", "GET")
    response = error_response(InvalidArgument(f"this route takes {allowed}"), 405)
    response.headers["allow"] = allowed
    return response
