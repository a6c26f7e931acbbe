"""Train a small language model for a few steps, as a command for `fwplan tune`:

    fwplan tune -- python train.py --batch-size {batch} --steps {steps}

Your own script needs the same two things: a flag for the batch size, and a way to stop early.
"""

import argparse

import torch
from torch import Tensor, nn

VOCABULARY = 8192
WIDTH = 256


class LanguageModel(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        layer = nn.TransformerEncoderLayer(
            WIDTH, nhead=4, dim_feedforward=4 * WIDTH, batch_first=True
        )
        self.embedding = nn.Embedding(VOCABULARY, WIDTH)
        self.layers = nn.TransformerEncoder(layer, num_layers=4)
        self.head = nn.Linear(WIDTH, VOCABULARY)

    def forward(self, tokens: Tensor) -> Tensor:
        mask = nn.Transformer.generate_square_subsequent_mask(tokens.shape[1], device=tokens.device)
        return self.head(self.layers(self.embedding(tokens), mask=mask, is_causal=True))


def main() -> None:
    parser = argparse.ArgumentParser(description="Train a small language model on random tokens.")
    parser.add_argument("--batch-size", type=int, required=True)
    parser.add_argument("--steps", type=int, default=2)
    parser.add_argument("--seq-len", type=int, default=256)
    parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu")
    args = parser.parse_args()

    model = LanguageModel().to(args.device)
    optimizer = torch.optim.AdamW(model.parameters())
    for step in range(args.steps):
        # Every sequence at full length, so that the peak is the worst that real data can bring.
        tokens = torch.randint(VOCABULARY, (args.batch_size, args.seq_len + 1), device=args.device)
        logits = model(tokens[:, :-1])
        loss = nn.functional.cross_entropy(logits.flatten(0, 1), tokens[:, 1:].flatten())
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        print(f"step {step}: loss {loss.item():.3f}")


if __name__ == "__main__":
    main()
