"""onnxruntime's text generation loops, around the smallest decoders that its kernels accept."""

import onnx
import pytest
import slicewise as sw
from oracle import check_shapes, claimed_dims, parse, subgraphs

# Scores for a vocabulary of 6.
WEIGHTS = ", ".join(str(float(i % 5)) for i in range(36))
LOGITS = f"table = Constant <value = float[6, 6] {{{WEIGHTS}}}> () logits = Gather(table, TOKENS)"

GPT = f"""decoder = gpt (int32[b, s] input_ids, int32[b, s] position_ids, int32[b, t] attention_mask,
        float[2, b, 1, p, 1] past_0) => (float[b, s, 6] logits, float[2, b, 1, t, 1] present_0) {{
    {LOGITS.replace("TOKENS", "input_ids")}
    real = Cast <to = 1> (input_ids) axes = Constant <value_ints = [0, 2, 4]> () row = Unsqueeze(real, axes)
    both = Concat <axis = 0> (row, row) present_0 = Concat <axis = 3> (past_0, both) }}"""

WHISPER = f"""model_type = 2, decoder_start_token_id = 1,
encoder = encode (float[b, 2, f] encoder_input_ids, int32[b, s] decoder_input_ids) => (float[b, s, 6] logits,
        float[b, 2, f] encoder_hidden_states, float[b, 1, s, 1] present_key_self_0, float[b, 1, s, 1] present_value_self_0,
        float[b, 1, s, 1] present_key_cross_0, float[b, 1, s, 1] present_value_cross_0) {{
    {LOGITS.replace("TOKENS", "decoder_input_ids")} encoder_hidden_states = Identity(encoder_input_ids)
    real = Cast <to = 1> (decoder_input_ids) axes = Constant <value_ints = [1, 3]> ()
    present_key_self_0 = Unsqueeze(real, axes) present_value_self_0 = Unsqueeze(real, axes)
    present_key_cross_0 = Unsqueeze(real, axes) present_value_cross_0 = Unsqueeze(real, axes) }},
decoder = decode (int32[b, 1] input_ids, float[b, 1, p, 1] past_key_self_0, float[b, 1, p, 1] past_value_self_0,
        float[b, 1, c, 1] past_key_cross_0, float[b, 1, c, 1] past_value_cross_0)
        => (float[b, 1, 6] logits, float[b, 1, t, 1] present_key_self_0, float[b, 1, t, 1] present_value_self_0) {{
    {LOGITS.replace("TOKENS", "input_ids")}
    real = Cast <to = 1> (input_ids) axes = Constant <value_ints = [1, 3]> () row = Unsqueeze(real, axes)
    present_key_self_0 = Concat <axis = 2> (past_key_self_0, row)
    present_value_self_0 = Concat <axis = 2> (past_value_self_0, row) }}"""

TOKENS = "eos_token_id = 4, pad_token_id = 5"
BEAMS = 'limit, "int32([1])", "int32([3])", "int32([2])", "[1.0]"'


def search(node, prompt="int32[batch, length] x"):
    """The maximum length is the size of an input, so that it varies."""
    limit = "size = Shape(room) limit = Cast <to = 6> (size)"
    return parse(f"g ({prompt}, float[most] room) => () {{ {limit} {node} }}")


SEARCHES = {
    "greedy": search(f"y = com.microsoft.GreedySearch <{TOKENS}, {GPT}> (x, limit)"),
    "sampling": search(f"y = com.microsoft.Sampling <{TOKENS}, {GPT}> (x, limit)"),
    "beam": search(f"y, final, steps = com.microsoft.BeamSearch <{TOKENS}, {GPT}> (x, {BEAMS})"),
    "beam_with_vocabulary": search(
        f"y, final, steps = com.microsoft.BeamSearch <{TOKENS}, vocab_size = 6, {GPT}> (x, {BEAMS})"
    ),
    "whisper": search(
        f"y, final = com.microsoft.WhisperBeamSearch <{TOKENS}, {WHISPER}> (x, {BEAMS})", "float[batch, 2, length] x"
    ),
}
POINTS = [
    {"batch": batch, "length": length, "most": most}
    for batch in (0, 1, 3)
    for length in (0, 1, 4)
    for most in (1, 2, 7)
]


@pytest.mark.parametrize("name", SEARCHES)
def test_search_outputs_are_exact(name):
    check_shapes(SEARCHES[name], POINTS)


def test_whisper_scores_have_an_unknown_number_of_steps():
    node = f"y, final, steps = com.microsoft.WhisperBeamSearch <{TOKENS}, {WHISPER}> (x, {BEAMS})"
    inferred = check_shapes(search(node, "float[batch, 2, length] x"), POINTS, exact=False)
    assert claimed_dims(inferred.graph.output[2].type)[1:] == ["batch", 3, 6]


@pytest.mark.parametrize("name", SEARCHES)
def test_infer_leaves_the_subgraphs_as_they_are(name):
    model = onnx.ModelProto()
    model.CopyFrom(SEARCHES[name])
    assert subgraphs(sw.infer(model).graph.node[-1]) == subgraphs(model.graph.node[-1])
