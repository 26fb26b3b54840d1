"""Azure OpenAI, whose v1 API is OpenAI's own at another address."""

from model_fixtures._providers.openai import OpenAIClient


class AzureClient(OpenAIClient):
    def _look_up_model(self) -> None:
        """A deployment's name is no model's id, so there is no retirement date to ask for."""
