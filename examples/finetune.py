"""Fine-tunes a pretrained ResNet-18 in PyTorch.

python examples/finetune.py [IMAGE_FOLDER]

It needs torch, torchvision, safetensors and huggingface_hub, and downloads the model.
"""

import sys

import numpy as np
import torch
import torchvision
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file

import forebay as fb
from forebay import transforms, vision
from forebay.torch import DataLoader

MEAN, STD = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]
device = torch.device("cuda" if torch.cuda.is_available() else "cpu")


def loader(images: fb.Dataset, augment: list[object]) -> DataLoader:
    steps = [
        vision.Decode(to_pil=True),
        *augment,
        vision.ToTensor(),
        vision.Normalize(MEAN, STD, is_hwc=False),
    ]
    data = images.map(steps, "image").map(transforms.TypeCast(np.int64), "label")
    return DataLoader(data.shard().batch(16), device)


fb.config.set_seed(0)
torch.manual_seed(0)
images = fb.ImageFolderDataset(sys.argv[1] if len(sys.argv) > 1 else "datasets/shapes", shuffle=False)
training, held_out = images.split([0.75, 0.25])
crop = vision.RandomResizedCrop(96, scale=(0.7, 1.0))
train = loader(training.shuffle(len(training)), [crop, vision.RandomHorizontalFlip()])
evaluate = loader(held_out, [vision.Resize((96, 96))])

model = torchvision.models.resnet18()
model.load_state_dict(load_file(hf_hub_download("timm/resnet18.a1_in1k", "model.safetensors")))
model.fc = torch.nn.Linear(model.fc.in_features, images.num_classes())
optimizer = torch.optim.AdamW(model.to(device).parameters(), 1e-3)

for epoch in range(10):
    for image, label in train:
        loss = torch.nn.functional.cross_entropy(model(image), label)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    print(f"epoch {epoch}: loss {loss.item():.3f}")

with torch.no_grad():
    right = sum(int((model.eval()(image).argmax(1) == label).sum()) for image, label in evaluate)
print(f"{right} of {len(held_out)} unseen images are right")
assert right >= 0.7 * len(held_out)
