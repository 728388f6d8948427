import json

import cv2
import numpy as np
import pytest
import torch
import transformers
from safetensors.torch import load_file, save_file

from petiole.core.errors import ModelError
from petiole.photos.masks import leaf_masks
from petiole.photos.sam import Sam, check_model


def small_model(folder, kind):
    """SAM or HQ-SAM with random weights, for pictures of 64 pixels."""
    torch.manual_seed(0)
    vision = {"hidden_size": 24, "num_hidden_layers": 2, "num_attention_heads": 2, "mlp_dim": 32}
    vision |= {"output_channels": 32, "num_pos_feats": 16, "image_size": 64, "window_size": 2}
    decoder = {"hidden_size": 32, "mlp_dim": 32, "num_attention_heads": 2, "iou_head_hidden_dim": 16}
    config = getattr(transformers, f"{kind}Config")(
        vision_config=vision | {"global_attn_indexes": [1], "initializer_range": 0.2},
        prompt_encoder_config={"hidden_size": 32, "image_size": 64},
        mask_decoder_config=decoder | ({"vit_dim": 24} if kind == "SamHQ" else {}),
        initializer_range=0.2,
    )
    model = getattr(transformers, f"{kind}Model")(config).eval()
    model.save_pretrained(folder)
    return model


@pytest.mark.parametrize("kind", ["Sam", "SamHQ"])
def test_sam_and_hq_sam_answer_as_transformers_does_from_the_pixels(kind, tmp_path, monkeypatch):
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: False)
    model, sam = small_model(tmp_path, kind), Sam(tmp_path, "cpu")
    image = np.random.default_rng(0).integers(0, 256, (32, 64, 3), np.uint8)
    found = sam.propose(sam.encode(image), np.array([[[0.25, 0.5]], [[0.75, 0.25]]]))

    pixels = torch.zeros(1, 3, 64, 64)
    scaled = (image / 255 - (0.485, 0.456, 0.406)) / (0.229, 0.224, 0.225)
    pixels[0, :, :32] = torch.from_numpy(scaled).permute(2, 0, 1)
    with torch.no_grad():  # Only on this path does HQ-SAM find its early features for itself.
        expected = model(pixel_values=pixels, input_points=torch.tensor([[[[15.5, 15.5]], [[47.5, 7.5]]]]))
    masks = expected.pred_masks[0, :, :, :8].numpy()
    np.testing.assert_allclose(found.logits, masks, atol=1e-4 * abs(masks).max())
    np.testing.assert_allclose(found.scores, expected.iou_scores[0], atol=1e-4)


def test_the_papers_masks_are_the_leaves_of_a_picture_and_not_its_stalk_or_pebble(sam):
    truth, image = np.zeros((300, 400), np.uint8), np.full((300, 400, 3), 215, np.uint8)
    cv2.ellipse(truth, (90, 90), (70, 45), 30, 0, 360, 1, -1)
    cv2.ellipse(truth, (310, 110), (75, 50), -40, 0, 360, 2, -1)
    image[truth > 0] = (50, 140, 40)
    cv2.line(image, (175, 10), (175, 290), (70, 130, 40), 8)
    cv2.circle(image, (310, 245), 35, (90, 90, 90), -1)
    leaves = leaf_masks(sam, image, grid=8)
    assert leaves.max() == 2
    for leaf in (truth == 1, truth == 2):
        found = leaves == np.median(leaves[leaf])
        assert (found & leaf).sum() > 0.9 * (found | leaf).sum()


def test_a_model_that_cannot_be_downloaded_says_what_to_do(monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    with pytest.raises(ModelError, match=r"nobody/nothing .* cannot be downloaded .* --sam"):
        check_model("nobody/nothing")
    with pytest.raises(ModelError, match="is not a folder"):
        check_model("models/of/mine")


def test_a_folder_without_a_whole_sam_is_refused(tmp_path):
    (tmp_path / "config.json").write_text(json.dumps({"model_type": "bert"}))
    with pytest.raises(ModelError, match="of SAM 2, SAM or HQ-SAM"):
        check_model(tmp_path)
    small_model(tmp_path, "Sam")
    path, image, whole = tmp_path / "model.safetensors", np.zeros((8, 8, 3), np.uint8), Sam(tmp_path).identity
    save_file({name: t for name, t in load_file(path).items() if "iou_token" not in name}, path)
    assert Sam(tmp_path).identity != whole
    with pytest.raises(ModelError, match=r"lack mask_decoder\.iou_token"):
        Sam(tmp_path).encode(image)
    path.write_bytes(path.read_bytes()[:1000])
    with pytest.raises(ModelError, match="cannot load"):
        Sam(tmp_path).encode(image)
    path.unlink()
    with pytest.raises(ModelError, match=r"no \.safetensors"):
        check_model(tmp_path)
