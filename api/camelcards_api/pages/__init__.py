"""The pages, rendered from the same functions as the API. Scripts only improve plain forms."""

from camelcards_api.pages import batch, board, check, deleting, docs, home, job, lists, sign_in

# /jobs/delete must come before /jobs/{job_id}.
ROUTERS = [
    module.router for module in (home, lists, deleting, job, check, batch, board, sign_in, docs)
]
