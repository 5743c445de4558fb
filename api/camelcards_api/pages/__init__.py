"""The pages, rendered from the same functions as the API. Scripts only improve plain forms."""

from camelcards_api.pages import batch, board, check, docs, home, job, sign_in

ROUTERS = [module.router for module in (home, job, check, batch, board, sign_in, docs)]
