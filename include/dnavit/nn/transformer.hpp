// Multi-head self-attention and the pre-norm transformer block. Tokens are [sequences, tokens, width].
#pragma once

#include <vector>

#include <dnavit/nn/config.hpp>
#include <dnavit/nn/layers.hpp>

namespace dnavit {

template <Backend B>
struct MultiHeadAttention {
    Linear<B> qkv;
    Linear<B> proj;
    Index heads;

    explicit MultiHeadAttention(const BlockConfig& config)
        : qkv(config.width, 3 * config.attention_width()),
          proj(config.attention_width(), config.width),
          heads(config.heads) {}

    /// `key_bias` is that of `attention`.
    Tensor<B> operator()(const Tensor<B>& x, const Array<B>& key_bias = {}) const {
        return proj(self_attention(qkv(x), heads, key_bias));
    }

    void parameters(auto&& visit) {
        visit("qkv", qkv);
        visit("proj", proj);
    }
};

/// Two linear layers with a GELU between them.
template <Backend B>
struct Mlp {
    Linear<B> fc1;
    Linear<B> fc2;

    Mlp(Index in, Index hidden, Index out) : fc1(in, hidden), fc2(hidden, out) {}

    Tensor<B> operator()(const Tensor<B>& x) const { return fc2(fc1(x), kernels::Gelu{}); }

    void parameters(auto&& visit) {
        visit("fc1", fc1);
        visit("fc2", fc2);
    }
};

template <Backend B>
struct Block {
    LayerNorm<B> norm1;
    MultiHeadAttention<B> attn;
    LayerNorm<B> norm2;
    Mlp<B> mlp;
    Dropout drop;
    DropPath drop_branch;

    explicit Block(const BlockConfig& config)
        : norm1(config.width, config.norm_epsilon),
          attn(config),
          norm2(config.width, config.norm_epsilon),
          mlp(config.width, config.hidden_width(), config.width),
          drop{config.dropout},
          drop_branch{config.drop_path} {}

    Tensor<B> operator()(const Tensor<B>& x, const Array<B>& key_bias = {}) const {
        const Tensor<B> mixed = x + drop_branch(drop(attn(norm1(x), key_bias)));
        return mixed + drop_branch(drop(mlp(norm2(mixed))));
    }

    void parameters(auto&& visit) {
        visit("norm1", norm1);
        visit("attn", attn);
        visit("norm2", norm2);
        visit("mlp", mlp);
    }
};

/// A stack of blocks, whose drop-path rate rises linearly from 0.
template <Backend B>
struct Transformer {
    std::vector<Block<B>> blocks;

    Transformer(const BlockConfig& config, Index depth) {
        blocks.reserve(depth);
        for (Index index = 0; index < depth; ++index) {
            BlockConfig own = config;
            own.drop_path *= static_cast<double>(index) / static_cast<double>(std::max<Index>(depth - 1, 1));
            blocks.emplace_back(own);
        }
    }

    Tensor<B> operator()(Tensor<B> x, const Array<B>& key_bias = {}) const {
        for (const Block<B>& block : blocks) x = block(x, key_bias);
        return x;
    }

    void parameters(auto&& visit) { visit("", blocks); }
};

}  // namespace dnavit
