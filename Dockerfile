FROM python:3.12-slim AS build
RUN pip install --no-cache-dir uv
ENV UV_PROJECT_ENVIRONMENT=/opt/camelcards UV_COMPILE_BYTECODE=1
WORKDIR /source
# The dependencies first, so that a change to the code reuses their layer.
COPY pyproject.toml uv.lock ./
RUN uv sync --frozen --no-dev --extra otel --no-install-project
COPY . .
RUN uv sync --frozen --no-dev --extra otel --no-editable

FROM python:3.12-slim
COPY --from=build /opt/camelcards /opt/camelcards
RUN useradd --create-home --uid 10001 camelcards
# A number, because Kubernetes cannot check `runAsNonRoot` against a name.
USER 10001
WORKDIR /home/camelcards
ENV PATH=/opt/camelcards/bin:$PATH
EXPOSE 8000
ENTRYPOINT ["camelcards"]
CMD ["serve", "--host", "0.0.0.0"]
