package library;

import jakarta.validation.Valid;
import java.util.List;
import org.springframework.transaction.annotation.Transactional;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RequestBody;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.RestController;

@RestController
public class Shelf {
    private final Books books;

    public Shelf(Books books) {
        this.books = books;
    }

    @PostMapping("/books")
    @Transactional
    public Book add(@Valid @RequestBody Book book) {
        return books.save(book);
    }

    @GetMapping("/books")
    public List<Book> find(@RequestParam String title) {
        return books.findByTitle(title);
    }
}
