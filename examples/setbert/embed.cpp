// setbert embed: one row of numbers for each sample, or for each read.
#include <fmt/compile.h>

#include <dnavit/analysis/mds.hpp>
#include <dnavit/models/setbert/region.hpp>

#include "setbert/commands.hpp"
#include "setbert/embedding_page.hpp"

namespace setbert {
namespace {

enum class EmbeddingLayer : std::uint8_t { sample, read, read_alone };

struct Embedded {
    dnavit::Sample sample;
    std::vector<float> values;  ///< the sample's row, or one for each distinct sequence
};

/// Without values, the row is NaN.
void write_row(auto& output, std::string_view names, std::span<const float> values, cli::Index width) {
    fmt::memory_buffer row;
    row.append(names);
    for (const float value : values) fmt::format_to(fmt::appender(row), FMT_COMPILE("\t{}"), value);
    for (cli::Index column = std::ssize(values); column < width; ++column) row.append(std::string_view("\tNaN"));
    row.push_back('\n');
    output.write(std::string_view(row.data(), row.size()));
}

/// The outputs that compare samples. A sample without reads is in neither.
struct Comparison {
    static constexpr std::size_t most_samples = 20'000;

    cli::Path distances_path;
    cli::Path mds_path;
    dnavit::Metric metric = dnavit::Metric::euclidean;
    cli::Index dimensions = 2;
    std::vector<std::string> ids;
    std::vector<float> points;

    void add_options(CLI::App& command) {
        using dnavit::Metric;
        command
            .add_option("--distances", distances_path, "Also write the distances between the samples (text or .qza)")
            ->type_name("FILE");
        CLI::Option* mds =
            command.add_option("--mds", mds_path, "Also write coordinates that keep those distances (text or .qza)")
                ->type_name("FILE");
        cli::add_choice(
            command, "--metric", metric,
            {{"euclidean", Metric::euclidean}, {"manhattan", Metric::manhattan}, {"cosine", Metric::cosine}},
            "Of --distances and --mds");
        command.add_option("--dimensions", dimensions, "Of --mds")
            ->check(cli::between(1, 100))
            ->capture_default_str()
            ->needs(mds);
    }

    [[nodiscard]] bool wanted() const { return !distances_path.empty() || !mds_path.empty(); }

    void add(const Embedded& done) {
        if (!wanted() || done.values.empty()) return;
        ids.push_back(done.sample.id);
        points.insert(points.end(), done.values.begin(), done.values.end());
    }

    void write_distances(dnavit::ResultFile& output, const dnavit::DistanceMatrix& distances) const {
        output.write(fmt::format("\t{}\n", fmt::join(ids, "\t")));
        for (cli::Index row = 0; row < distances.size(); ++row)
            write_row(output, ids[row], distances[row], distances.size());
    }

    /// A table, or in an artifact the sections of scikit-bio's ordination format.
    void write_map(dnavit::ResultFile& output, const dnavit::Axes& axes,
                   const dnavit::DistanceMatrix& distances) const {
        if (!output.is_artifact()) {
            output.write("sample-id");
            for (cli::Index axis = 1; axis <= dimensions; ++axis) output.write(fmt::format("\tMDS{}", axis));
            output.write("\n");
            write_points(output, axes);
            return;
        }
        std::vector<double> spreads = dnavit::sums_of_squares(axes);
        output.write(fmt::format("Eigvals\t{}\n{}\n\n", dimensions, fmt::join(spreads, "\t")));
        const double total = std::max(std::reduce(spreads.begin(), spreads.end()), distances.sum_of_squares());
        for (double& spread : spreads) spread = total > 0 ? spread / total : 0;
        output.write(fmt::format("Proportion explained\t{}\n{}\n\n", dimensions, fmt::join(spreads, "\t")));
        output.write(fmt::format("Species\t0\t0\n\nSite\t{}\t{}\n", ids.size(), dimensions));
        write_points(output, axes);
        output.write("\nBiplot\t0\t0\n\nSite constraints\t0\t0\n");
    }

    void write_points(dnavit::ResultFile& output, const dnavit::Axes& axes) const {
        std::vector<float> point(dimensions);
        for (std::size_t row = 0; row < ids.size(); ++row) {
            std::ranges::transform(axes, point.begin(),
                                   [row](const auto& axis) { return static_cast<float>(axis[row]); });
            write_row(output, ids[row], point, dimensions);
        }
    }
};

struct Embed {
    Inference inference;
    EmbeddingLayer layer = EmbeddingLayer::sample;
    Comparison comparison;
    EmbeddingPage page;

    void add_options(CLI::App& command) {
        inference.add_to(command);
        cli::add_choice(command, "--layer", layer,
                        {{"sample", EmbeddingLayer::sample},
                         {"read", EmbeddingLayer::read},
                         {"read-alone", EmbeddingLayer::read_alone}},
                        "A row for each sample, or for each read: in its sample's context, or without");
        comparison.add_options(command);
        page.add_to(command);
    }

    void run() {
        if (comparison.wanted() && layer != EmbeddingLayer::sample) {
            throw CLI::ValidationError("--layer", "--distances and --mds compare samples, not reads");
        }
        if (inference.output.extension() == ".npy") {
            throw CLI::ValidationError("--output", "this command writes a table of text, not a .npy file");
        }
        const cli::Compute& compute = inference.compute;
        compute.apply();
        const dnavit::SampleReader samples = inference.samples.open();
        if (comparison.wanted() && samples.ids().size() > Comparison::most_samples) {
            throw dnavit::Error("--distances and --mds take at most {} samples", Comparison::most_samples);
        }
        cli::FurtherOutputs further{samples.files(), {inference.output}};
        further.inputs.push_back(inference.model_path());
        page.open(samples, layer != EmbeddingLayer::sample, further);
        dnavit::OutputFile output = cli::open_output(inference.output, further.inputs);
        auto distances_file = further.open(comparison.distances_path, dnavit::distances_artifact);
        auto mds_file = further.open(comparison.mds_path, dnavit::ordination_artifact);
        const dnavit::ModelFile file(inference.model_path(), dnavit::SetBertSpec::kind);
        const auto model = engine(compute.device).backbone->read(file);
        const auto region = dnavit::read_region(file);
        if (layer != EmbeddingLayer::read_alone && !model->spec().knows_sets()) {
            cli::warn("only this model's read encoder is trained: use --layer read-alone, or train it further");
        }

        const cli::Index width = model->spec().config.width();
        output.write(layer == EmbeddingLayer::sample ? "sample-id" : "Feature ID\tSample");
        for (cli::Index column = 0; column < width; ++column) output.write(fmt::format("\tfeature_{}", column));
        output.write("\n");
        const auto embed = [&](dnavit::Sample sample) {
            if (region) region->prepare(sample);
            auto values = layer == EmbeddingLayer::sample
                              ? model->embed(sample, compute.precision)
                              : model->embed_reads(sample, layer == EmbeddingLayer::read, compute.precision);
            return Embedded{std::move(sample), std::move(values)};
        };
        inference.for_each_sample(samples, embed, [&](const Embedded& done) {
            write(output, done, width);
            comparison.add(done);
            page.add(done.sample, done.values);
        });
        const dnavit::DistanceMatrix distances(comparison.points, width, comparison.metric);
        if (distances_file) comparison.write_distances(*distances_file, distances);
        if (mds_file) {
            const dnavit::Ordination map = multidimensional_scaling(distances, comparison.dimensions);
            comparison.write_map(*mds_file, map.axes, distances);
            compute.say("MDS stress {:.3f}", map.stress);
        }
        cli::commit_together(output, distances_file, mds_file);
        page.write();
        inference.say_done(samples);
    }

    void write(dnavit::OutputFile& output, const Embedded& done, cli::Index width) const {
        const auto& [sample, values] = done;
        if (values.empty()) cli::warn("the sample '{}' has no usable reads", sample.id);
        if (layer == EmbeddingLayer::sample) {
            write_row(output, sample.id, values, width);
            return;
        }
        for (std::size_t read = 0; read < sample.reads.size(); ++read) {
            const cli::Index row = sample.reads[read].sequence;
            write_row(output, fmt::format("{}\t{}", sample.read_id(read), sample.id),
                      row < 0 ? std::span<const float>() : std::span(values).subspan(row * width, width), width);
        }
    }
};

}  // namespace

void add_embed(CLI::App& program) {
    cli::add_command<Embed>(program, "embed", "Turn each sample, or each read, into a vector",
                            "setbert embed reads/*.fastq.gz -o samples.tsv");
}

}  // namespace setbert
